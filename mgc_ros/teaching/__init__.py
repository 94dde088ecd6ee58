"""The teaching page: `server` listens, `pages` shows the memory, and `actions` edits it."""

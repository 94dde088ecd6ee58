"""The work on each frame: match tracks against the stored views, and label them."""

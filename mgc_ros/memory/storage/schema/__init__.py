"""The memory's tables: a script for each format, and the migrations between them."""

"""Classes, their views and their names, and the SQLite file that holds them."""

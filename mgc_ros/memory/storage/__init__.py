"""The memory's SQLite file and its copy in RAM. All SQL is in this folder."""

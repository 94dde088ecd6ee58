"""Second: find the surfaces that are parallel to the table, such as shelves, boards and the floor."""

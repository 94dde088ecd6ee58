"""A person's decisions on classes and imports of them, the record of what each has changed, and undoing them."""

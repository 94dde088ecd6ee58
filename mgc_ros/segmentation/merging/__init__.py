"""Step 3: merge regions into objects, and drop what is no object."""

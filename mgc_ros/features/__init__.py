"""The features stage: describe each object by a vector, its signature."""

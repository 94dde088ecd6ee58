"""The segmentation stage: find the table in an RGB-D frame, and the objects on it."""

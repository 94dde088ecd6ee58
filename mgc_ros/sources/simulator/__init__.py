"""A table of textured household shapes, seen by a Kinect-like camera, with ground truth."""

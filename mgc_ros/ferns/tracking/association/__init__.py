"""Multi-object tracking: assign each frame's objects to tracks."""

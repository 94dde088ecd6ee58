"""The robot's own body: its URDF, the poses of its links, and the pixels that show them."""

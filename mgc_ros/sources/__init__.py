"""Bags, folders, clouds, videos and the simulator → frames."""

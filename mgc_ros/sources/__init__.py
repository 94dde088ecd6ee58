"""Read every form of input: bags, folders, point clouds, videos, crops and the simulator."""

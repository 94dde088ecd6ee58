"""How well the robot does its jobs. Nothing here is timed, so these may run side by side."""

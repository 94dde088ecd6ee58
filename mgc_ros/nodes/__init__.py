"""The four nodes, and all else that needs ROS."""

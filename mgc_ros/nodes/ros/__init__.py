"""Thin wrappers round parts of ROS that differ between installs: message types, tf2, vision_msgs and DDS."""

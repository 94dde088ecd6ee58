"""The four ROS nodes, what they are built from, and what starts them. No other folder imports ROS."""

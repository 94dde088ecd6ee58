"""Conversions between records and the messages that the nodes publish, with no ROS import.

Builders take `types`, an object whose attributes are the message classes, so that they serve rclpy and bag files alike.
`head` is a std_msgs/Header.
"""

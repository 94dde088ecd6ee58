<?xml version="1.0"?>
<package format="3">
  <name>mgc_ros</name>
  <version>0.3.0</version>
  <description>Unsupervised object discovery from RGB-D cameras</description>
  <maintainer email="maintainers@mgc-ros.example">The mgc_ros maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_ros_py</exec_depend>
  <exec_depend>vision_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <!-- moveit:=true also needs moveit_msgs and shape_msgs, which come with MoveIt. -->

  <!-- For examples/ -->
  <exec_depend>cv_bridge</exec_depend>
  <exec_depend>message_filters</exec_depend>
  <exec_depend>sensor_msgs_py</exec_depend>

  <!-- For the launch files, which run on the system's Python -->
  <exec_depend>python3-yaml</exec_depend>

  <!-- Numba, rosbags and the other Python libraries come from pip: see setup.py. -->
  <exec_depend>python3-venv</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>

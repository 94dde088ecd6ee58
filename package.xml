<?xml version="1.0"?>
<package format="3">
  <name>mgc_ros</name>
  <version>0.1.0</version>
  <description>Unsupervised object discovery from RGB-D cameras</description>
  <maintainer email="maintainers@mgc-ros.example">The mgc_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <export>
    <build_type>ament_python</build_type>
  </export>
</package>

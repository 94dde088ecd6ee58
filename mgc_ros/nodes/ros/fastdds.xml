<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS with a shared-memory segment that holds several images; its default of 512 KB is smaller than one.
  The nodes load this by themselves. To give it to a driver, put this file's path in FASTDDS_DEFAULT_PROFILES_FILE
  (up to Jazzy: FASTRTPS_DEFAULT_PROFILES_FILE).

  It declares no network transport, so ROS's own settings alone decide how far messages go. Fast DDS (from 2.6.7) and
  ROS add their transports after this one, and the first shared-memory transport is the one that sends.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
      <port_queue_capacity>2048</port_queue_capacity>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="mgc_ros" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
      <!-- On a busy machine, a process that starts can miss the one reply to its greeting. It then waits for the
           next announcement, which by default comes every three seconds. -->
      <builtin>
        <discovery_config>
          <leaseAnnouncement><sec>0</sec><nanosec>500000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>

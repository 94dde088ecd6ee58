"""DDS configuration: keeping traffic on this machine, and a Fast DDS profile with room for images."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from xml.etree import ElementTree

PROFILE = Path(__file__).with_name("fastdds.xml")
SCHEMA = "http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles"
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")  # after Jazzy, and up to it
PROFILE_FILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")  # read from the working folder
KILTED_RCLPY_MAJOR = 9
SHARED_MEMORY = Path("/dev/shm")
IMAGE_SEGMENT_BYTES, ROW_SEGMENT_BYTES = 64 * 2**20, 8 * 2**20  # shared memory for a process that sends these


# Rows of per-object results may cross a network. By default Fast DDS sends datagrams of 64 KB, each of which is lost if
# any of its 45 packets is, and it notices a loss only after three seconds: with 5% of packets lost, nothing arrives.
# So rows go in single packets, with a fast heartbeat. Images stay on one machine, where that would only cost time.
NETWORK_WRITER_XML = """
<data_writer xmlns="{schema}" profile_name="mgc_ros_rows" is_default_profile="true">
  <times><{heartbeat}><sec>0</sec><nanosec>20000000</nanosec></{heartbeat}></times>
  <propertiesPolicy><properties>
    <property><name>fastdds.max_message_size</name><value>1400</value></property>
  </properties></propertiesPolicy>
</data_writer>
"""


def localhost_environment(domain: int | str) -> dict[str, str]:
    """Environment variables that keep nodes to this machine, and to one domain."""
    # Humble knows only ROS_LOCALHOST_ONLY, which later releases warn about.
    if os.environ.get("ROS_DISTRO") == "humble":
        discovery_range = {"ROS_LOCALHOST_ONLY": "1"}
    else:
        discovery_range = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    return discovery_range | {"ROS_DOMAIN_ID": str(domain), "ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": ""}


def is_localhost_only() -> bool:
    discovery_range = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE")
    return discovery_range in ("LOCALHOST", "OFF") or os.environ.get("ROS_LOCALHOST_ONLY") == "1"


def user_has_profile() -> bool:
    variables = (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")
    return any(map(os.environ.get, variables)) or any(map(os.path.exists, PROFILE_FILES))


def fitted_profile(segment_size: int) -> bytes:
    """The shipped profile's XML, with a shared-memory segment of `segment_size` bytes, or less if /dev/shm is small."""
    ElementTree.register_namespace("", SCHEMA)
    root = ElementTree.parse(PROFILE).getroot()
    available = shutil.disk_usage(SHARED_MEMORY).free // 3 if SHARED_MEMORY.is_dir() else segment_size
    for size in root.iter(f"{{{SCHEMA}}}segment_size"):
        size.text = str(max(min(segment_size, available), 2**19))
    if is_localhost_only():  # ROS then adds a UDP transport of its own, and ours would reach beyond this machine
        for used in root.iter(f"{{{SCHEMA}}}userTransports"):
            used[:] = [transport for transport in used if transport.text != "udp"]
    if segment_size == ROW_SEGMENT_BYTES:
        heartbeat = "heartbeat_period" if _after_jazzy() else "heartbeatPeriod"
        root.append(ElementTree.fromstring(NETWORK_WRITER_XML.format(schema=SCHEMA, heartbeat=heartbeat)))
    return ElementTree.tostring(root)


@contextmanager
def dds_profile(segment_size: int) -> Iterator[None]:
    """Apply our Fast DDS profile, unless the user has one. The process's first node must be created in this block.

    Fast DDS reads the file only once, so it is deleted after the block, and a killed process leaves none behind.
    """
    if user_has_profile():
        yield
        return
    with tempfile.NamedTemporaryFile(prefix="mgc_fastdds_", suffix=".xml") as file:
        file.write(fitted_profile(segment_size))
        file.flush()
        variables = PROFILE_VARIABLES[:1] if _after_jazzy() else PROFILE_VARIABLES  # the older causes a warning
        os.environ.update(dict.fromkeys(variables, file.name))
        try:
            yield
        finally:
            for variable in variables:
                os.environ.pop(variable, None)


def _after_jazzy() -> bool:
    """Whether this is a release with Fast DDS 3, which renamed things."""
    majors = [int(found.version.split(".")[0]) for found in metadata.distributions(name="rclpy")]
    return bool(majors) and majors[0] >= KILTED_RCLPY_MAJOR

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
IRON, KILTED = 4, 9  # their major versions of rclpy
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

# Each of these can take a process beyond this machine, whatever its discovery range.
WIDENING_VARIABLES = (
    *PROFILE_VARIABLES,
    "CYCLONEDDS_URI",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "FASTDDS_ENVIRONMENT_FILE",
    "ROS2_EASY_MODE",
    "ROS_DISCOVERY_SERVER",
    "ROS_STATIC_PEERS",
    "ROS_SUPER_CLIENT",
)
CONFINABLE_MIDDLEWARE = ("rmw_fastrtps_cpp", "rmw_cyclonedds_cpp")  # Zenoh's router ignores ROS's localhost settings


def localhost_environment(domain: int | str) -> dict[str, str | None]:
    """The environment variables that keep nodes to this machine and to one domain. None stands for "unset"."""
    middleware = os.environ.get("RMW_IMPLEMENTATION", "")
    return dict.fromkeys(WIDENING_VARIABLES) | {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_LOCALHOST_ONLY": "1" if _rclpy_major() < IRON else None,  # all that Humble knows; Jazzy warns about it
        "ROS_DOMAIN_ID": str(domain),
        "RMW_IMPLEMENTATION": middleware if middleware in CONFINABLE_MIDDLEWARE else CONFINABLE_MIDDLEWARE[0],
        "SKIP_DEFAULT_XML_FILE": "1",
    }


def confine(domain: int | str) -> None:
    """Keep this process and its children to this machine. Call it before rclpy is imported, which loads the RMW."""
    for name, value in localhost_environment(domain).items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def ignored_localhost_setting() -> str:
    """A warning if the user has asked for localhost with a variable that this release ignores, or else no text."""
    by_range = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") in ("LOCALHOST", "OFF")
    by_flag = os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    if by_range and not by_flag and _rclpy_major() < IRON:
        ignored, instead = "ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_LOCALHOST_ONLY=1"
    elif by_flag and not by_range and _rclpy_major() >= KILTED:
        ignored, instead = "ROS_LOCALHOST_ONLY", "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST"
    else:
        return ""
    return f"this ROS release ignores {ignored}, so topics reach the network; set {instead} to keep them here"


def user_has_profile() -> bool:
    variables = (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")
    files = () if os.environ.get("SKIP_DEFAULT_XML_FILE") == "1" else PROFILE_FILES
    return any(map(os.environ.get, variables)) or any(map(os.path.exists, files))


def fitted_profile(segment_size: int) -> bytes:
    """The shipped profile's XML, with a shared-memory segment of `segment_size` bytes, or less if /dev/shm is small."""
    ElementTree.register_namespace("", SCHEMA)
    root = ElementTree.parse(PROFILE).getroot()
    available = shutil.disk_usage(SHARED_MEMORY).free // 3 if SHARED_MEMORY.is_dir() else segment_size
    for size in root.iter(f"{{{SCHEMA}}}segment_size"):
        size.text = str(max(min(segment_size, available), 2**19))
    if segment_size <= ROW_SEGMENT_BYTES:
        heartbeat = "heartbeat_period" if _rclpy_major() >= KILTED else "heartbeatPeriod"  # Fast DDS 3 renamed it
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
        variables = PROFILE_VARIABLES[:1] if _rclpy_major() >= KILTED else PROFILE_VARIABLES  # the older one warns
        os.environ.update(dict.fromkeys(variables, file.name))
        try:
            yield
        finally:
            for variable in variables:
                os.environ.pop(variable, None)


def _rclpy_major() -> int:
    """This tells the release, since the PyPI wheels set no ROS_DISTRO. It is 0 if there is no rclpy."""
    return next((int(found.version.split(".")[0]) for found in metadata.distributions(name="rclpy")), 0)

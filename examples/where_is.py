"""Ask the running nodes where something is, also when it is out of view.

ros2 param set /mgc/clustering name.3 mug
python3 examples/where_is.py mug
"""

import sys

import rclpy

from mgc_ros.nodes.client import MapClient
from mgc_ros.records.naming import UnknownName

rclpy.init()
try:
    with MapClient() as client:
        found = client.find(sys.argv[1])
except (UnknownName, TimeoutError) as error:
    sys.exit(str(error))
for one in found:
    place = f"at {one.position.round(3)} m in {one.frame_id}" if one.located else "its place no longer known"
    print(f"instance {one.id}: {one.state}, {place}, sides {one.size.round(3)} m, {len(one.cloud)} points")
    print(f"  seen {one.age:.1f} s ago, score {one.score:.2f}")
sys.exit(0 if found else f"no {sys.argv[1]} is in the map")

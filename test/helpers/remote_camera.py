"""`remote_camera.py NAMESPACE SEED`: be the camera of one machine, and print what comes back as JSON."""

import json
import sys
import time

from ros_rig import classes_from_left, labelled, probing, table

from mgc_ros.nodes.process.lifecycle import ros
from mgc_ros.nodes.ros.dds import IMAGE_SEGMENT_BYTES, dds_profile
from mgc_ros.support.stamps import FRAME_PERIOD, SECOND

FRAMES, PERIOD = 50, 0.1

with ros([]), dds_profile(IMAGE_SEGMENT_BYTES), probing(sys.argv[1]) as probe:
    shots = table(int(sys.argv[2]))
    classes = classes_from_left(probe.show_until(labelled, shots))
    stamps = []
    probe.listen("tracks")
    for index in range(FRAMES):
        stamps.append(probe.show(shots[index % len(shots)].frame))
        time.sleep(PERIOD)
    probe.show_until(lambda rows: labelled(rows) and (rows["instance"] > 0).all(), shots)
    tracked = [stamp for stamp in stamps if probe.answer("tracks", stamp)]
    answered = sum(bool(probe.answer("objects", stamp)) for stamp in tracked) / len(tracked)
    image_bytes = (probe.stamp - SECOND) // FRAME_PERIOD * (shots[0].frame.colour.nbytes + shots[0].frame.depth.nbytes)
    print(json.dumps({"classes": classes, "answered": answered, "image_bytes": image_bytes}))

"""Draw demo.jpg: the end of the demo's simulated scene, as the `annotated` topic shows it."""

from pathlib import Path

import cv2

from mgc_ros import Pipeline
from mgc_ros.messages.annotation import annotate
from mgc_ros.messages.markers import caption
from mgc_ros.messages.rows import object_rows, track_rows
from mgc_ros.sources.simulator.render import Studio
from mgc_ros.sources.simulator.scenarios import demo

with Pipeline() as pipeline:
    for shot in demo(studio=Studio(resolution=(1280, 960))):
        result = pipeline.process(shot.frame)
rows = object_rows(track_rows(result.tracks, shot.frame.pose), result.labels)
picture = annotate(result.scene, rows, [caption(label) for label in result.labels])
cv2.imwrite(str(Path(__file__).with_name("demo.jpg")), picture[90:760], [cv2.IMWRITE_JPEG_QUALITY, 85])

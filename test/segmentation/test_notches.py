import numpy as np

from mgc_ros.records.frame import Camera, Frame
from mgc_ros.records.scene import Scene, Segment
from mgc_ros.segmentation.notches import without_notches


def test_a_notch_in_the_tables_edge_is_dropped_and_a_black_thing_on_the_table_is_kept():
    labels = np.zeros((240, 320), np.uint16)
    labels[100:120, 40:70], labels[160:180, 200:230] = 1, 2
    depth = (labels == 0).astype(np.float32)
    depth[:100] = 0
    frame = Frame(np.zeros((240, 320, 3), np.uint8), depth, Camera(260, 260, 160, 120))
    flat = np.array([0, 0, 1.0]), np.array([0.1, 0.08, 0.003]), np.eye(3)
    scene = without_notches(
        Scene(frame, labels, (Segment(1, (40, 100, 30, 20), *flat), Segment(2, (200, 160, 30, 20), *flat)))
    )
    assert [(one.label, one.box) for one in scene.segments] == [(1, (200, 160, 30, 20))]
    assert np.array_equal(scene.labels, labels == 2)

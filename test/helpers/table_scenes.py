"""Simulated tables, and ways to compare a segmentation with their truth."""

from dataclasses import replace

import numpy as np

from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.segmentation.settings import SegmentationSettings
from mgc_ros.sources.simulator.meshes import cuboid
from mgc_ros.sources.simulator.render import Studio, orbit, render
from mgc_ros.sources.simulator.things import thing


def block(length, width, height, seed=0, hue=0.6, plain=False):
    return replace(thing("box", seed, hue, plain), mesh=cuboid(length, width, height))


def shoot(world, view=(), **studio):
    """`view` is azimuth, elevation and distance."""
    return render(world, orbit(*view), Studio(**studio))


def segment(frame, **settings):
    return Segmenter(SegmentationSettings(**settings)).segment(frame)


def match(scene, shot, identity):
    """The segment that covers most of a true object, and their overlap as an F-measure where there is depth."""
    known = shot.frame.depth > 0
    true = (shot.truth == identity) & known
    shared = np.bincount(scene.labels[true], minlength=2)[1:]
    if not shared.any():
        return None, 0.0
    found = scene.segments[shared.argmax()]
    return found, 2 * shared.max() / (true.sum() + ((scene.labels == found.label) & known).sum())


def all_found(scene, shot, least):
    """Is each thing one segment, with none left over?"""
    overlaps = [match(scene, shot, identity)[1] for identity in shot.identities]
    return min(overlaps) > least and len(scene.segments) == len(overlaps)


def assert_all_found(scene, shot, least=0.85):
    assert all_found(scene, shot, least), (len(scene.segments), [match(scene, shot, i)[1] for i in shot.identities])


def assert_on_tabletop(scene, shot):
    """The scene's plane is the world's z = 0."""
    assert scene.plane[:3] @ shot.pose[2, :3] > np.cos(np.radians(1))
    assert abs(scene.plane[3] - shot.pose[2, 3]) < 0.01


def in_world(points, shot):
    return points @ shot.pose[:3, :3].T + shot.pose[:3, 3]


def assert_consistent(scene):
    """What the later stages rely on, whatever the input."""
    assert scene.labels.shape == scene.frame.depth.shape
    assert scene.labels.dtype == np.uint16
    assert [found.label for found in scene.segments] == list(range(1, int(scene.labels.max(initial=0)) + 1))
    assert (scene.plane is None) == bool(scene.problem)
    assert np.isfinite(scene.outline).all()
    for found in scene.segments:
        v, u = np.nonzero(scene.labels == found.label)
        assert found.box == (u.min(), v.min(), np.ptp(u) + 1, np.ptp(v) + 1)
        assert (found.size > 0).all()
        assert np.allclose(found.rotation.T @ found.rotation, np.eye(3), atol=1e-6)
        assert np.linalg.det(found.rotation) > 0
        plane = scene.supports[found.support].plane
        assert found.rotation[:, 2] @ plane[:3] > 0.95
        assert found.centre @ plane[:3] + plane[3] > found.size[2] / 2 - 0.02
    assert all(-1 <= one.parent < len(scene.supports) and np.isfinite(one.outline).all() for one in scene.supports)

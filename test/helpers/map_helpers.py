"""A table of things shown to a memory with perfect masks, so that the map is tested apart from segmentation."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from mgc_ros.features.describer import Describer
from mgc_ros.ferns.tracking.tracker import Tracker
from mgc_ros.records.scene import Scene, Segment, Support
from mgc_ros.segmentation.outputs.coarse_scene import coarse_scene
from mgc_ros.sources.simulator.meshes import cuboid
from mgc_ros.sources.simulator.render import Placed, Studio, orbit, render
from mgc_ros.sources.simulator.things import Thing, thing, wood_grain

STUDIO = Studio(resolution=(320, 240), anchored=True, room=False)
CAN = Placed(1, thing("can", 1, 0.0), -0.2, 0.0)
BOX = Placed(2, thing("box", 2, 0.35), 0.05, 0.15, 0.4)
BOTTLE = Placed(3, thing("bottle", 3, 0.62), 0.22, -0.03)
CARTON = Placed(9, Thing("carton", cuboid(0.14, 0.14, 0.17), wood_grain((60, 110, 160))), CAN.x, CAN.y)
TABLE = (CAN, BOX, BOTTLE)
AWAY = 3.0  # metres along x, from where the table is out of view


@cache
def _scene(world, azimuth, aside, noise):
    pose = orbit(azimuth, 0.8, 0.8)
    pose[0, 3] += aside
    shot, to_camera, segments = render(world, pose, STUDIO, noise), np.linalg.inv(pose), []
    for item in world:
        if (mask := shot.truth == item.identity).sum() > 50:
            corners = item.thing.mesh[..., :3].reshape(-1, 3)
            turn = cv2.Rodrigues(np.array([0, 0, float(item.yaw)]))[0]
            centre = to_camera @ (item.x, item.y, item.thing.height / 2, 1)
            box = cv2.boundingRect(mask.view(np.uint8))
            segments.append(Segment(item.identity, box, centre[:3], np.ptp(corners, axis=0), to_camera[:3, :3] @ turn))
    outline = np.array([[-0.5, -0.3, 0, 1], [0.5, -0.3, 0, 1], [0.5, 0.4, 0, 1], [-0.5, 0.4, 0, 1]]) @ to_camera[:3].T
    supports = () if aside else (Support(pose[2], outline),)
    scene = Scene(shot.frame, shot.truth, tuple(segments), None if aside else pose[2], supports=supports)
    return scene, Describer().observe(scene)


class Camera:
    """It gives 5 frames a second. `error` is added to the poses that it reports."""

    def __init__(self, memory, frame_id="map", source=""):
        self.memory, self.frame_id, self.source = memory, frame_id, source
        self.tracker, self.frames, self.error = Tracker(), 0, np.eye(4)

    def show(self, *world, frames=8, azimuth=0.0, aside=0.0, robot=None):
        """Gives the instance id of each thing in the last frame, by its identity."""
        for _ in range(frames):
            self.frames += 1
            scene, observations = _scene(world, azimuth, aside, self.frames % 3)
            frame = scene.frame.with_metadata(stamp=self.frames * 200_000_000, robot=robot)
            place = {"frame_id": self.frame_id, "pose": self.error @ frame.pose}
            place = place if self.frame_id else {"frame_id": "camera", "pose": np.eye(4), "anchored": False}
            scene = replace(scene, frame=frame.with_metadata(**place))
            tracking = self.tracker.update(scene, observations)
            labels = self.memory.observe(tracking, self.source)
            ids = self.memory.map.update(coarse_scene(scene), tracking.tracks, labels, self.source)
        return {track.segment.label: item for track, item in zip(tracking.tracks, ids, strict=True)}

    def look_away(self):
        self.show(frames=4, aside=AWAY)


def taught(memory, frame_id="map"):
    """Show the table, and name its things. Gives the camera, and the instance ids by name."""
    camera = Camera(memory, frame_id)
    ids, by_id = camera.show(*TABLE), {it.id: it for it in memory.map.instances()}
    names = {"can": ids[1], "box": ids[2], "bottle": ids[3]}
    for name, item in names.items():
        memory.name(by_id[item].class_id, name)
    return camera, names


def gap(instance, placed, error=None):
    """Metres from an instance to the thing's true centre."""
    centre = (np.eye(4) if error is None else error) @ (placed.x, placed.y, placed.thing.height / 2, 1)
    return np.linalg.norm(instance.position - centre[:3])

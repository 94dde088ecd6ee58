"""`Robot`: a URDF's shapes, which mark the robot's own pixels in a frame."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Frame
from mgc_ros.sources.decoding.limits import read_limited
from mgc_ros.sources.robot.distance_fields import distance_fields
from mgc_ros.sources.robot.self_filter import robot_pixels, warm_up
from mgc_ros.sources.robot.urdf import read_links


class Robot:
    """The robot's own body, which is no object. Loading takes a few seconds, so make one and keep it.

    Args:
        description: A URDF file, or the URDF's text.
        strict: If false, a link whose meshes cannot be read is named in `problems`, and raises no `InputError`.
    """

    def __init__(self, description: Path | str, strict: bool = True) -> None:
        is_text = isinstance(description, str) and description.lstrip("\ufeff \t\r\n").startswith("<")
        path = None if is_text else Path(description).expanduser()
        try:
            text = read_limited(path).decode(errors="replace") if path else str(description)
            self.links, self.problems = read_links(text.lstrip("\ufeff"), path.absolute().parent if path else None)
            if strict and self.problems:
                raise InputError(self.problems[0])
        except InputError as error:
            raise InputError(f"{path or 'robot_description'}: {error}") from error
        self._solid = [link for link in self.links if len(link.triangles)]
        self._fields = distance_fields([link.triangles for link in self._solid])

    @property
    def link_names(self) -> list[str]:
        """The links that have a shape, and so are worth a pose."""
        return [link.name for link in self._solid]

    def warm_up(self) -> None:
        """Compile the kernels, which the first frames would otherwise wait for."""
        warm_up(self._fields)

    def mark(self, frame: Frame, poses: Mapping[str, np.ndarray]) -> Frame:
        """The frame with `robot` set: (height, width) bool, true on the robot's links, which then become no object.

        `poses` has a 4×4 matrix in metres for each link, by name, from the link's frame as the URDF defines it into
        `frame.frame_id`; for a frame with no `pose`, that is the optical frame. A link on a fixed joint follows its
        parent, and any other link with no pose is not marked. The poses may be off by about 2 cm.
        """
        placed = {name: np.asarray(pose, float) for name, pose in poses.items()}
        for link in self.links:
            if link.name in placed:
                pose = placed[link.name]
                if pose.shape != (4, 4) or not np.isfinite(pose).all() or abs(np.linalg.det(pose) - 1) > 0.01:
                    raise InputError(f"the pose of link {link.name!r} must be a rigid 4×4 matrix")
            elif link.fixed_pose is not None and link.parent in placed:
                placed[link.name] = placed[link.parent] @ link.fixed_pose
        known = np.array([name in placed for name in self.link_names])
        if not known.any():
            raise InputError(f"no pose is given for any link of the robot, such as {self.link_names[0]!r}")
        in_frame_id = np.array([placed.get(name, frame.pose) for name in self.link_names])
        return frame.with_metadata(
            robot=robot_pixels(frame, self._fields, np.linalg.inv(frame.pose) @ in_frame_id, known)
        )

"""Read a URDF into its links, each with its triangles and its place in the kinematic tree."""

import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
import yourdfpy

from mgc_ros.errors import InputError

MAX_LINKS = 2000
MAX_LINK_SIZE = 20.0  # metres
MIN_WORKTOP_AREA = 0.25  # m² of flat face, from which a link that cannot move is the work cell's table, floor or wall


@dataclass(frozen=True, eq=False)
class Link:
    name: str
    parent: str  # empty for the root
    fixed_pose: np.ndarray | None  # 4×4, in the parent's frame; None if its joint moves
    triangles: np.ndarray  # (n, 3, 3) metres, in its own frame; n is 0 if there is nothing of it to leave out


def read_links(text: str, folder: Path | None) -> tuple[list[Link], list[str]]:
    """The links, parents first, and why any of them has no shape. `folder` holds the URDF, if it is a file."""
    robot = _parse(text)
    joints = {joint.child: joint for joint in robot.joints}
    # A link with no visual, in a robot that has visuals, is a safety margin for the planner and not a part.
    has_visuals = any(link.visuals for link in robot.links)
    ordered = [link for link in robot.links if link.name not in joints]
    links, problems, moving = [], [], set()
    for link in ordered:
        joint = joints.get(link.name)
        ordered += [child for child in robot.links if child.name in joints and joints[child.name].parent == link.name]
        if joint and (joint.type != "fixed" or joint.parent in moving):
            moving.add(link.name)
        triangles = np.empty((0, 3, 3))
        try:
            if link.visuals or not has_visuals:
                triangles = _link_triangles(link, folder)
        except InputError as error:
            problems.append(f"link {link.name!r}: {error}")
        if link.name not in moving and _is_worktop(triangles):
            triangles = triangles[:0]
        fixed_pose = _origin(joint) if joint and joint.type == "fixed" else None
        links.append(Link(link.name, joint.parent if joint else "", fixed_pose, triangles))
    if not any(len(link.triangles) for link in links):
        raise InputError(problems[0] if problems else "no link of the URDF has a visual or a collision shape")
    return links, problems


def _parse(text: str) -> Any:
    text = re.sub(r"<!--.*?-->", "", text, flags=re.DOTALL)  # generated files keep xacro in comments
    if "<xacro:" in text and ("${" in text or "$(" in text or "<link" not in text):
        raise InputError("it is a xacro file; make the URDF with `xacro FILE > robot.urdf`")
    if "</robot>" not in text:  # the parser would take what there is of a file that is cut off
        raise InputError("it is not a URDF, or is cut off: there is no </robot>")
    try:
        stream = io.BytesIO(text.strip().encode())
        robot = yourdfpy.URDF.load(stream, build_scene_graph=False, load_meshes=False).robot
    except Exception as error:  # yourdfpy has no one exception for bad input
        raise InputError(f"it is not a valid URDF ({error!r:.200})") from error
    if len({link.name for link in robot.links}) < len(robot.links) or len(robot.links) > MAX_LINKS:
        raise InputError(f"a URDF may have at most {MAX_LINKS} links, each with a name of its own")
    return robot


def _origin(element: Any) -> np.ndarray:
    return np.eye(4) if element.origin is None else element.origin


def _link_triangles(link: Any, folder: Path | None) -> np.ndarray:
    """The visual shapes, which are what a camera sees. Collision shapes are coarser, and so come second."""
    try:
        return _triangles(link.visuals or link.collisions, folder)
    except InputError:
        if not (link.visuals and link.collisions):
            raise
        return _triangles(link.collisions, folder)


def _triangles(elements: list[Any], folder: Path | None) -> np.ndarray:
    parts = [_shape(element.geometry, folder).apply_transform(_origin(element)).triangles for element in elements]
    triangles = np.concatenate([np.empty((0, 3, 3)), *parts])
    if len(triangles) and not 0 < np.ptp(triangles, axis=(0, 1)).max() < MAX_LINK_SIZE:
        raise InputError(f"its size is not between 0 and {MAX_LINK_SIZE:g} m; a mesh in millimetres needs a `scale`")
    return triangles


def _shape(geometry: Any, folder: Path | None) -> Any:
    if geometry is None:
        raise InputError("it has a shape with no geometry")
    if geometry.box:
        return trimesh.creation.box(geometry.box.size)
    if geometry.cylinder:
        return trimesh.creation.cylinder(geometry.cylinder.radius, geometry.cylinder.length)
    if geometry.sphere:
        return trimesh.creation.icosphere(radius=geometry.sphere.radius)
    if not geometry.mesh:
        raise InputError("its shape is no box, cylinder, sphere or mesh")
    path = find_mesh(geometry.mesh.filename, folder)
    try:
        scene = trimesh.load_scene(path, skip_materials=True, process=False)
        if path.suffix.lower() == ".dae" and scene.units:  # as in RViz, only COLLADA has a unit of its own
            scene = scene.convert_units("meters")
        mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(scene.triangles), process=False)
    except Exception as error:  # each of trimesh's readers raises its own type
        raise InputError(f"the mesh {path} cannot be read ({error!r:.200})") from error
    return mesh.apply_scale(1.0 if geometry.mesh.scale is None else geometry.mesh.scale)


def find_mesh(address: str, folder: Path | None) -> Path:
    """The file behind a URDF's `filename`: a `package://` or `file://` address, or a path. Nothing is downloaded."""
    if found := next((path for path in _candidates(address, folder) if path.is_file()), None):
        return found
    advice = "; source the workspace that has its package, or add its folder to ROS_PACKAGE_PATH"
    raise InputError(f"the mesh {address} is not found{advice if address.startswith('package://') else ''}")


def _candidates(address: str, folder: Path | None) -> Iterator[Path]:
    if not address.startswith("package://"):
        yield (folder or Path()) / address.removeprefix("file://")
        return
    package, _, inside = address.removeprefix("package://").partition("/")
    yield from (prefix / "share" / package / inside for prefix in _search_path("AMENT_PREFIX_PATH"))
    # Then ROS 1's search path, and with no ROS, the source tree that the URDF lies in.
    above = [folder, *folder.parents] if folder else []
    roots = _search_path("ROS_PACKAGE_PATH")
    yield from (root / inside if root.name == package else root / package / inside for root in roots + above)
    yield from (root / inside for root in above if (root / "package.xml").is_file())


def _search_path(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _is_worktop(triangles: np.ndarray) -> bool:
    twice_area = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    along_axis = twice_area > 0.999 * np.linalg.norm(twice_area, axis=1, keepdims=True)
    return bool((twice_area * along_axis).sum(axis=0).max() / 2 > MIN_WORKTOP_AREA)

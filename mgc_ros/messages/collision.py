"""Builds MoveIt's CollisionObject for an instance and for a support."""

from typing import Any

import numpy as np

from mgc_ros.messages.basic import header, point, pose
from mgc_ros.records.instances import Instance, MappedSupport
from mgc_ros.support.geometry import quaternions_of

MIN_SIDE_METRES = 0.005  # of a box, and of a container's wall
SLAB_METRES = 0.02  # a support's thickness, which is never seen
# A support is sunk by this much. Else a thing that is attached while it stands on it would start in collision.
CLEARANCE_METRES = 0.005


def collision_object(types: Any, name: str, thing: Instance | MappedSupport) -> Any:
    """It adds the object `name` to the planning scene, or replaces it."""
    message = types.CollisionObject(
        header=header(types, 0, thing.frame_id),
        id=name,
        pose=pose(types, thing.pose[:3, 3], quaternions_of(thing.pose[:3, :3])),
        operation=types.CollisionObject.ADD,
    )
    if isinstance(thing, Instance):
        boxes = [(np.zeros(3), thing.size)]
    elif thing.rim:
        boxes = _container(thing)
    else:  # a box would reach past a round or partly seen table, perhaps to where the robot stands
        message.meshes, message.mesh_poses = [_slab(types, thing)], [pose(types, (0, 0, 0))]
        return message
    message.primitive_poses = [pose(types, centre) for centre, _ in boxes]
    message.primitives = [
        types.SolidPrimitive(type=types.SolidPrimitive.BOX, dimensions=np.maximum(sides, MIN_SIDE_METRES).tolist())
        for _, sides in boxes
    ]
    return message


def removal(types: Any, name: str) -> Any:
    return types.CollisionObject(id=name, operation=types.CollisionObject.REMOVE)


def _container(support: MappedSupport) -> list[tuple[Any, Any]]:
    """The centres and sides of its floor and of its four walls."""
    (length, width), rim = support.size, support.rim
    return [
        ((0, 0, -CLEARANCE_METRES - SLAB_METRES / 2), (length, width, SLAB_METRES)),
        *(((side * length / 2, 0, rim / 2), (0, width, rim)) for side in (-1, 1)),
        *(((0, side * width / 2, rim / 2), (length, 0, rim)) for side in (-1, 1)),
    ]


def _slab(types: Any, support: MappedSupport) -> Any:
    """A closed prism under the outline, whose triangles face outward."""
    flat = ((support.outline - support.pose[:3, 3]) @ support.pose[:3, :3])[:, :2]
    flat = flat[np.arctan2(*(flat - flat.mean(0)).T[::-1]).argsort()].tolist()
    count, top = len(flat), -CLEARANCE_METRES
    triangles = []
    for one in range(count):
        after = (one + 1) % count
        triangles += [(one, count + one, count + after), (one, count + after, after)]
        if 0 < one < after:
            triangles += [(0, one, after), (count, count + after, count + one)]
    return types.Mesh(
        vertices=[point(types, (x, y, z)) for z in (top, top - SLAB_METRES) for x, y in flat],
        triangles=[types.MeshTriangle(vertex_indices=list(corners)) for corners in triangles],
    )

"""Builds the markers for RViz: boxes of objects and instances, the supports' outlines, and each class's views."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mgc_ros.messages.basic import header, point, pose, vector
from mgc_ros.messages.instances import is_placed
from mgc_ros.messages.rows import ORIENTATION, POSITION, SIZE
from mgc_ros.messages.supports import PLANE, outline_of
from mgc_ros.records.instances import VISIBLE, Instance
from mgc_ros.records.summary import ClassSummary, colour_of
from mgc_ros.records.tracks import UNKNOWN, Label
from mgc_ros.support.geometry import quaternions_of, z_axis_of

LIFETIME_SECONDS = 3  # so that the boxes vanish when the camera stops
MIN_BOX_SIDE_METRES = 0.002  # RViz refuses a scale of zero
BOX_OPACITY, HIDDEN_BOX_OPACITY, HIDDEN_TEXT_OPACITY = 0.45, 0.15, 0.55
MAX_DRAWN_INSTANCES = 200  # more would not be legible
WHITE = (1.0, 1.0, 1.0)
OUTLINE_WIDTH_METRES, OUTLINE_GREY = 0.004, (0.67, 0.67, 0.67)
TARGET_DIAMETER_METRES = 0.04
TEXT_HEIGHT_METRES = 0.022
SPACE_WIDTH_METRES = 0.35 * TEXT_HEIGHT_METRES
# The graphs are laid out in a grid above the camera's view. These are its first row's z and y in the optical frame.
GRID_Z_METRES, GRID_Y_METRES, CELL_METRES, GRID_COLUMNS = 1.5, -0.45, 0.2, 8


def class_title(class_id: int, name: str) -> str:
    return f"{name} (class {class_id})" if name else f"class {class_id}"


def caption(label: Label) -> str:
    lines = ["unknown" if label.class_id == UNKNOWN else class_title(label.class_id, label.name)]
    if label.view != UNKNOWN:
        lines.append(f"view {label.view}")
    if label.kind_name and not label.name:
        lines.append(f"like {label.kind_name}")
    return "\n".join(lines)


def object_markers(
    types: Any, head: Any, rows: np.ndarray, labels: Sequence[Label], pool: list[Any] | None = None
) -> Any:
    """A box and a caption for each row of `object_rows`. A marker's id is its object's track.

    Creating a marker takes several times as long as filling one. So they are kept in `pool`, and the next call with the
    same list overwrites them.
    """
    markers = [] if pool is None else pool
    while len(markers) < 2 * len(rows):
        lifetime = types.Duration(sec=LIFETIME_SECONDS)
        markers.append(types.Marker(ns="boxes", type=types.Marker.CUBE, lifetime=lifetime))
        markers.append(_text(types, "", (0, 0, 0), ns="labels", lifetime=lifetime))
    used = markers[: 2 * len(rows)]
    columns = (rows[names].tolist() for names in ("track", POSITION, ORIENTATION, SIZE))
    for box, text, track, centre, quaternion, size, label in zip(used[::2], used[1::2], *columns, labels, strict=True):
        box.header = text.header = head
        box.id = text.id = track
        text.text = caption(label)
        lift = size[2] / 2 + TEXT_HEIGHT_METRES * (text.text.count("\n") + 2) / 2
        above = [value + lift * step for value, step in zip(centre, z_axis_of(*quaternion), strict=True)]
        _fill(text.pose.position, "xyz", above)
        _fill(box.pose.position, "xyz", centre)
        _fill(box.pose.orientation, "xyzw", quaternion)
        _fill(box.scale, "xyz", [max(side, MIN_BOX_SIDE_METRES) for side in size])
        _fill(box.color, "rgba", (*colour_of(label.class_id), BOX_OPACITY))
    return types.MarkerArray(markers=[_delete_all(types, head), *used])


def support_markers(types: Any, head: Any, rows: np.ndarray) -> Any:
    """The outline of each row of `support_rows`, and a container's rim above it. An object's top has its box."""
    markers, lifetime = [_delete_all(types, head)], types.Duration(sec=LIFETIME_SECONDS)
    for row in rows[(rows["label"] == 0) & (rows["corners"] > 1)]:
        floor = outline_of(row)
        rim = floor + row["rim"] * np.array(row[PLANE[:3]].tolist())
        lines = [(floor, np.roll(floor, 1, 0)), (floor, rim), (rim, np.roll(rim, 1, 0))][: 3 if row["rim"] else 1]
        ends = [point(types, end) for end in np.transpose(lines, (0, 2, 1, 3)).reshape(-1, 3).tolist()]
        style = {"scale": vector(types, (OUTLINE_WIDTH_METRES, 0, 0)), "color": _colour(types, OUTLINE_GREY)}
        place = {"header": head, "ns": "supports", "id": int(row["support"]), "pose": pose(types, (0, 0, 0))}
        markers.append(types.Marker(type=types.Marker.LINE_LIST, points=ends, lifetime=lifetime, **place, **style))
    return types.MarkerArray(markers=markers)


def instance_markers(types: Any, frame_id: str, instances: Sequence[Instance]) -> Any:
    """A box and a caption for the instances seen last. Hidden ones are fainter, and show their age."""
    head = header(types, 0, frame_id)  # RViz takes the latest transform for a stamp of zero
    markers = [_delete_all(types, head)]
    for one in sorted(filter(is_placed, instances), key=lambda one: one.age)[:MAX_DRAWN_INSTANCES]:
        title = caption(Label(one.class_id, name=one.name, kind_name=one.kind_name))
        lines = [title, f"instance {one.id}"] + [f"seen {age_text(one.age)} ago"] * (one.state != VISIBLE)
        above = one.position + one.pose[:3, 2] * (one.size[2] + TEXT_HEIGHT_METRES * (len(lines) + 1)) / 2
        text = _text(types, "\n".join(lines), above, ns=f"{one.state}_labels", header=head, id=one.id)
        box = types.Marker(
            header=head,
            ns=f"{one.state}_boxes",
            id=one.id,
            type=types.Marker.CUBE,
            pose=pose(types, one.position, quaternions_of(one.pose[:3, :3])),
            scale=vector(types, np.maximum(one.size, MIN_BOX_SIDE_METRES)),
            color=_colour(types, colour_of(one.class_id)),
        )
        hidden = HIDDEN_BOX_OPACITY, HIDDEN_TEXT_OPACITY
        box.color.a, text.color.a = (BOX_OPACITY, 1.0) if one.state == VISIBLE else hidden
        markers += [box, text]
    return types.MarkerArray(markers=markers)


def age_text(seconds: float) -> str:
    for unit, length in ("days", 86400), ("h", 3600), ("min", 60):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{seconds:.0f} s"


def target_markers(types: Any, head: Any, rows: np.ndarray) -> Any:
    """A white ball on the user's target, for rows of `target_rows`."""
    style = {"scale": vector(types, [TARGET_DIAMETER_METRES] * 3), "color": _colour(types, WHITE)}
    balls = [
        types.Marker(header=head, ns="target", type=types.Marker.SPHERE, pose=pose(types, centre), **style)
        for centre in rows[POSITION].tolist()
        if np.isfinite(centre).all()
    ]
    return types.MarkerArray(markers=[_delete_all(types, head), *balls])


def manifold_markers(types: Any, head: Any, summaries: Sequence[ClassSummary], camera_pose: np.ndarray) -> Any:
    """Each class's views as dots coloured by view cluster, joined by the manifold's edges in the class's colour."""
    # The graphs outlive their frame. RViz keeps transforms for only 10 s, but takes the latest for a stamp of zero.
    head = header(types, 0, head.frame_id)
    markers = [_delete_all(types, head)]
    left = -CELL_METRES * (min(len(summaries), GRID_COLUMNS) - 1) / 2
    for index, summary in enumerate(summaries):
        if not len(summary.layout):
            continue
        row, column = divmod(index, GRID_COLUMNS)
        layout = np.nan_to_num(summary.layout)
        layout = layout - (layout.min(0) + layout.max(0)) / 2
        layout = np.vstack([layout * 0.32 / (np.abs(layout).max() or 1), (0, 0.44)])  # the last position is the title's
        flat = layout * CELL_METRES + (left + column * CELL_METRES, GRID_Y_METRES - row * CELL_METRES)
        positions = (
            np.column_stack([flat, np.full(len(flat), GRID_Z_METRES)]) @ camera_pose[:3, :3].T + camera_pose[:3, 3]
        )
        dots = [point(types, position) for position in positions[:-1].tolist()]
        colours = {view: _colour(types, colour_of(view)) for view in set(summary.view_clusters.tolist())}
        common = {"header": head, "id": int(summary.id)}
        shape = common | {"pose": pose(types, (0, 0, 0)), "color": _colour(types, colour_of(summary.id))}
        markers += [
            _text(types, class_title(summary.id, summary.name), positions[-1], ns="classes", **common),
            types.Marker(
                ns="views",
                type=types.Marker.SPHERE_LIST,
                scale=vector(types, [CELL_METRES / 25] * 3),
                points=dots,
                colors=[colours[view] for view in summary.view_clusters.tolist()],
                **shape,
            ),
        ]
        if len(summary.edges):
            ends, width = (
                [dots[end] for end in summary.edges.ravel().tolist()],
                vector(types, (CELL_METRES / 100, 0, 0)),
            )
            markers.append(types.Marker(ns="edges", type=types.Marker.LINE_LIST, scale=width, points=ends, **shape))
    return types.MarkerArray(markers=markers)


def _fill(message: Any, fields: str, values: Sequence[float]) -> None:
    for field, value in zip(fields, values, strict=True):
        setattr(message, field, float(value))


def _delete_all(types: Any, head: Any) -> Any:
    """The marker that starts each array. It has the empty namespace to itself, since RViz wants its id unique too."""
    return types.Marker(header=head, action=types.Marker.DELETEALL)


def _text(types: Any, text: str, position: Any, **fields: Any) -> Any:
    return types.Marker(
        type=types.Marker.TEXT_VIEW_FACING,
        pose=pose(types, position),
        scale=vector(types, (SPACE_WIDTH_METRES, TEXT_HEIGHT_METRES, TEXT_HEIGHT_METRES)),
        color=_colour(types, WHITE),
        text=text,
        **fields,
    )


def _colour(types: Any, rgb: tuple[float, float, float]) -> Any:
    return types.ColorRGBA(r=float(rgb[0]), g=float(rgb[1]), b=float(rgb[2]), a=1.0)

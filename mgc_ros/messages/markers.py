"""What RViz draws: a labelled box for each object, and a graph for each class."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mgc_ros.messages.basic import point, pose, vector
from mgc_ros.messages.rows import ORIENTATION, POSITION, SIZE
from mgc_ros.records.summary import ClassSummary, colour_of
from mgc_ros.records.tracks import UNKNOWN, Label
from mgc_ros.support.geometry import z_axis_of

LIFETIME = 3  # seconds; boxes do not outlast a camera that has stopped
THINNEST = 0.002  # metres; RViz refuses a scale of zero
BOX_OPACITY = 0.45
WHITE = (1.0, 1.0, 1.0)
TARGET_SIZE = 0.04  # metres
TEXT_HEIGHT = 0.022  # metres
SPACE_WIDTH = 0.35 * TEXT_HEIGHT
# The graphs hang in rows on an unseen wall, above what the camera looks at. Metres, in the optical frame.
WALL_DISTANCE, WALL_BOTTOM, CELL, CELLS_IN_A_ROW = 1.5, -0.45, 0.2, 8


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
    types: Any, head: Any, rows: np.ndarray, labels: Sequence[Label], spare: list[Any] | None = None
) -> Any:
    """For rows of `object_rows`. A marker's id is its object's track.

    Making a marker takes several times as long as filling one. They are kept in `spare`, and the next call that is
    given the same list writes over them.
    """
    markers = [] if spare is None else spare
    while len(markers) < 2 * len(rows):
        lifetime = types.Duration(sec=LIFETIME)
        markers.append(types.Marker(ns="boxes", type=types.Marker.CUBE, lifetime=lifetime))
        markers.append(_text(types, "", (0, 0, 0), ns="labels", lifetime=lifetime))
    used = markers[: 2 * len(rows)]
    columns = (rows[names].tolist() for names in ("track", POSITION, ORIENTATION, SIZE))
    for box, text, track, centre, turn, size, label in zip(used[::2], used[1::2], *columns, labels, strict=True):
        box.header = text.header = head
        box.id = text.id = track
        text.text = caption(label)
        lift = size[2] / 2 + TEXT_HEIGHT * (text.text.count("\n") + 2) / 2
        above = [value + lift * step for value, step in zip(centre, z_axis_of(*turn), strict=True)]
        _fill(text.pose.position, "xyz", above)
        _fill(box.pose.position, "xyz", centre)
        _fill(box.pose.orientation, "xyzw", turn)
        _fill(box.scale, "xyz", [max(side, THINNEST) for side in size])
        _fill(box.color, "rgba", (*colour_of(label.class_id), BOX_OPACITY))
    return types.MarkerArray(markers=[_wipe(types, head), *used])


def target_markers(types: Any, head: Any, rows: np.ndarray) -> Any:
    """A white ball on the user's target, for rows of `target_rows`."""
    look = {"scale": vector(types, [TARGET_SIZE] * 3), "color": _colour(types, WHITE)}
    balls = [
        types.Marker(header=head, ns="target", type=types.Marker.SPHERE, pose=pose(types, centre), **look)
        for centre in rows[POSITION].tolist()
        if np.isfinite(centre).all()
    ]
    return types.MarkerArray(markers=[_wipe(types, head), *balls])


def manifold_markers(types: Any, head: Any, summaries: Sequence[ClassSummary], camera_pose: np.ndarray) -> Any:
    """Each class's views as dots coloured by view cluster, joined by the manifold's edges in the class's colour."""
    markers = [_wipe(types, head)]
    left = -CELL * (min(len(summaries), CELLS_IN_A_ROW) - 1) / 2
    for index, summary in enumerate(summaries):
        if not len(summary.layout):
            continue
        row, column = divmod(index, CELLS_IN_A_ROW)
        layout = np.nan_to_num(summary.layout)
        layout = layout - (layout.min(0) + layout.max(0)) / 2
        layout = np.vstack([layout * 0.32 / (np.abs(layout).max() or 1), (0, 0.44)])  # the last place is the title's
        flat = layout * CELL + (left + column * CELL, WALL_BOTTOM - row * CELL)
        places = np.column_stack([flat, np.full(len(flat), WALL_DISTANCE)]) @ camera_pose[:3, :3].T + camera_pose[:3, 3]
        dots = [point(types, place) for place in places[:-1].tolist()]
        shades = {view: _colour(types, colour_of(view)) for view in set(summary.view_clusters.tolist())}
        common = {"header": head, "id": int(summary.id)}
        shape = common | {"pose": pose(types, (0, 0, 0)), "color": _colour(types, colour_of(summary.id))}
        markers += [
            _text(types, class_title(summary.id, summary.name), places[-1], ns="classes", **common),
            types.Marker(
                ns="views",
                type=types.Marker.SPHERE_LIST,
                scale=vector(types, [CELL / 25] * 3),
                points=dots,
                colors=[shades[view] for view in summary.view_clusters.tolist()],
                **shape,
            ),
        ]
        if len(summary.edges):
            ends, width = [dots[end] for end in summary.edges.ravel().tolist()], vector(types, (CELL / 100, 0, 0))
            markers.append(types.Marker(ns="edges", type=types.Marker.LINE_LIST, scale=width, points=ends, **shape))
    return types.MarkerArray(markers=markers)


def _fill(message: Any, fields: str, values: Sequence[float]) -> None:
    for field, value in zip(fields, values, strict=True):
        setattr(message, field, float(value))


def _wipe(types: Any, head: Any) -> Any:
    """It comes first, and alone in the empty namespace, since RViz counts it among the ids that must be unique."""
    return types.Marker(header=head, action=types.Marker.DELETEALL)


def _text(types: Any, text: str, place: Any, **fields: Any) -> Any:
    return types.Marker(
        type=types.Marker.TEXT_VIEW_FACING,
        pose=pose(types, place),
        scale=vector(types, (SPACE_WIDTH, TEXT_HEIGHT, TEXT_HEIGHT)),
        color=_colour(types, WHITE),
        text=text,
        **fields,
    )


def _colour(types: Any, rgb: tuple[float, float, float]) -> Any:
    return types.ColorRGBA(r=float(rgb[0]), g=float(rgb[1]), b=float(rgb[2]), a=1.0)

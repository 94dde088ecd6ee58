"""Builds the markers for RViz: boxes of objects and instances, the supports' outlines, and each class's views.

Each builder gives a serialised MarkerArray.
"""

from collections.abc import Sequence

import numpy as np

from mgc_ros.messages.instances import is_placed
from mgc_ros.messages.marker_array import CUBE, LINE_LIST, SPHERE, SPHERE_LIST, TEXT, Marker, marker_array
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
WHITE = (1.0, 1.0, 1.0, 1.0)
OUTLINE_WIDTH_METRES, OUTLINE_GREY = 0.004, (0.67, 0.67, 0.67, 1.0)
LATEST = 0  # the stamp for markers that outlive their frame: RViz keeps transforms for 10 s, but then takes the latest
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


def object_markers(stamp: int, frame_id: str, rows: np.ndarray, labels: Sequence[Label]) -> bytes:
    """A box and a caption for each row of `object_rows`. A marker's id is its object's track."""
    markers: list[Marker] = []
    columns = (rows[names].tolist() for names in ("track", POSITION, ORIENTATION, SIZE))
    for track, centre, quaternion, size, label in zip(*columns, labels, strict=True):
        colour = (*colour_of(label.class_id), BOX_OPACITY)
        markers += _captioned_box("", track, centre, quaternion, size, colour, caption(label))
    return marker_array(stamp, frame_id, markers, LIFETIME_SECONDS)


def support_markers(stamp: int, frame_id: str, rows: np.ndarray) -> bytes:
    """The outline of each row of `support_rows`, and a container's rim above it. An object's top has its box."""
    markers, width = [], (OUTLINE_WIDTH_METRES, 0, 0)
    for row in rows[(rows["label"] == 0) & (rows["corners"] > 1)]:
        floor = outline_of(row)
        rim = floor + row["rim"] * np.array(row[PLANE[:3]].tolist())
        lines = [(floor, np.roll(floor, 1, 0)), (floor, rim), (rim, np.roll(rim, 1, 0))][: 3 if row["rim"] else 1]
        ends = np.transpose(lines, (0, 2, 1, 3)).reshape(-1, 3)
        markers.append(Marker("supports", row["support"], LINE_LIST, width, OUTLINE_GREY, points=ends))
    return marker_array(stamp, frame_id, markers, LIFETIME_SECONDS)


def instance_markers(frame_id: str, instances: Sequence[Instance]) -> bytes:
    """A box and a caption for the instances seen last. Hidden ones are fainter, and show their age."""
    drawn = sorted(filter(is_placed, instances), key=lambda one: one.age)[:MAX_DRAWN_INSTANCES]
    quaternions = quaternions_of(np.array([one.pose[:3, :3] for one in drawn]).reshape(-1, 3, 3)).tolist()
    markers: list[Marker] = []
    for one, quaternion in zip(drawn, quaternions, strict=True):
        text = f"{caption(Label(one.class_id, name=one.name, kind_name=one.kind_name))}\ninstance {one.id}"
        box_opacity, text_opacity = BOX_OPACITY, 1.0
        if one.state != VISIBLE:
            text += f"\nseen {age_text(one.age)} ago"
            box_opacity, text_opacity = HIDDEN_BOX_OPACITY, HIDDEN_TEXT_OPACITY
        box = one.position.tolist(), quaternion, one.size.tolist(), (*colour_of(one.class_id), box_opacity)
        markers += _captioned_box(f"{one.state}_", one.id, *box, text, text_opacity)
    return marker_array(LATEST, frame_id, markers)


def age_text(seconds: float) -> str:
    for unit, length in ("days", 86400), ("h", 3600), ("min", 60):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{seconds:.0f} s"


def target_markers(stamp: int, frame_id: str, rows: np.ndarray) -> bytes:
    """A white ball on the user's target, for rows of `target_rows`."""
    centres = [centre for centre in rows[POSITION].tolist() if np.isfinite(centre).all()]
    balls = [Marker("target", 0, SPHERE, [TARGET_DIAMETER_METRES] * 3, WHITE, centre) for centre in centres]
    return marker_array(stamp, frame_id, balls)


def manifold_markers(frame_id: str, summaries: Sequence[ClassSummary], camera_pose: np.ndarray) -> bytes:
    """Each class's views as dots coloured by view cluster, joined by the manifold's edges in the class's colour."""
    markers = []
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
        dots, colour = positions[:-1], (*colour_of(summary.id), 1.0)
        colours = np.array([(*colour_of(view), 1.0) for view in summary.view_clusters.tolist()])
        markers += [
            _text("classes", summary.id, class_title(summary.id, summary.name), positions[-1]),
            Marker("views", summary.id, SPHERE_LIST, [CELL_METRES / 25] * 3, colour, points=dots, colours=colours),
        ]
        if len(summary.edges):
            ends = dots[summary.edges.ravel()]
            markers.append(Marker("edges", summary.id, LINE_LIST, (CELL_METRES / 100, 0, 0), colour, points=ends))
    return marker_array(LATEST, frame_id, markers)


def _captioned_box(
    prefix: str,
    number: int,
    centre: Sequence[float],
    quaternion: Sequence[float],
    size: Sequence[float],
    colour: Sequence[float],
    text: str,
    text_opacity: float = 1.0,
) -> tuple[Marker, Marker]:
    lift = size[2] / 2 + TEXT_HEIGHT_METRES * (text.count("\n") + 2) / 2
    above = [value + lift * step for value, step in zip(centre, z_axis_of(*quaternion), strict=True)]
    sides = [max(side, MIN_BOX_SIDE_METRES) for side in size]
    box = Marker(f"{prefix}boxes", number, CUBE, sides, colour, centre, quaternion)
    return box, _text(f"{prefix}labels", number, text, above, text_opacity)


def _text(namespace: str, number: int, text: str, position: Sequence[float], opacity: float = 1.0) -> Marker:
    scale = SPACE_WIDTH_METRES, TEXT_HEIGHT_METRES, TEXT_HEIGHT_METRES
    return Marker(namespace, number, TEXT, scale, (1.0, 1.0, 1.0, opacity), position, text=text)

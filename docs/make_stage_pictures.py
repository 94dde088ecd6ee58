"""Draw a picture for each stage in how_it_works.md, by running the stages on simulated scenes."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from mgc_ros import Pipeline
from mgc_ros.features.describer import Describer
from mgc_ros.messages.annotation import annotate
from mgc_ros.messages.rows import object_rows, track_rows
from mgc_ros.records.summary import colour_of
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.sources.simulator.layouts import picking_scene
from mgc_ros.sources.simulator.render import Placed, Studio, orbit, render
from mgc_ros.sources.simulator.scenarios import assortment, crossing

WHITE, INK = (255, 255, 255), (30, 30, 30)
CELL = 72  # pixels: the side of a thumbnail
CAN, BOX, MUG, _, BOTTLE = assortment(0, 5)


def bgr(identifier: int) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colour_of(identifier)[::-1])


def write(image: np.ndarray, text: str, x: float, y: float, colour: tuple[int, ...] = INK) -> None:
    cv2.putText(image, text, (round(x), round(y)), cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, 1, cv2.LINE_AA)


def save(name: str, panels: Sequence[tuple[np.ndarray, str]]) -> None:
    """Write the panels side by side, each above its title."""
    framed = [cv2.copyMakeBorder(image, 0, 32, 4, 4, cv2.BORDER_CONSTANT, value=WHITE) for image, _ in panels]
    for image, (_, title) in zip(framed, panels, strict=True):
        write(image, title, 8, len(image) - 10)
    cv2.imwrite(str(Path(__file__).with_name(f"{name}.jpg")), np.hstack(framed), [cv2.IMWRITE_JPEG_QUALITY, 88])


def small(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, (480, 360), interpolation=cv2.INTER_AREA)


def square(image: np.ndarray) -> np.ndarray:
    scale = (CELL - 8) / max(image.shape[:2])
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    cell = np.full((CELL, CELL, 3), 255, np.uint8)
    top, left = (CELL - np.array(image.shape[:2])) // 2
    cell[top : top + image.shape[0], left : left + image.shape[1]] = image
    return cell


def segmentation() -> None:
    frame = picking_scene("tray", 3).frame
    scene = Segmenter().segment(frame)
    near, far = np.percentile(frame.depth[frame.depth > 0], (1, 90))
    depth = cv2.applyColorMap(cv2.convertScaleAbs((frame.depth - near).clip(0), alpha=255 / (far - near)), 16)
    depth[~(frame.depth > 0)] = 0
    found = cv2.cvtColor(cv2.cvtColor(frame.colour, cv2.COLOR_BGR2GRAY) // 2, cv2.COLOR_GRAY2BGR)
    for support in scene.supports:
        cv2.polylines(found, [frame.camera.project(support.outline).round().astype(np.int32)], True, WHITE, 2)
    for segment in scene.segments:
        found[scene.labels == segment.label] = bgr(segment.label)
    titles = "Colour (simulated)", "Depth; black is unknown", "Supports in white, and objects"
    save("segmentation", list(zip(map(small, (frame.colour, depth, found)), titles, strict=True)))


def signature() -> None:
    describer, thumbnails, signatures = Describer(), [], []
    for thing in CAN, BOX, MUG:
        for turn in 0.0, 0.5:
            scene = Segmenter().segment(render([Placed(1, thing, 0, 0, turn)], orbit()).frame)
            crop = scene.crop(scene.segments[0])
            thumbnails.append(square(crop.colour))
            signatures.append(describer.signature(crop))
    rows = [np.hstack([np.full_like(thumbnails[0], 255), *thumbnails])]
    for thumbnail, one in zip(thumbnails, signatures, strict=True):
        cells = [thumbnail]
        for distance in np.linalg.norm(np.array(signatures) - one, axis=1):
            cells.append(np.full_like(thumbnail, (190, 235, 190) if distance < describer.reach else (240, 240, 240)))
            write(cells[-1], f"{distance:.1f}", 22, 42)
        rows.append(np.hstack(cells))
    save("signature", [(np.vstack(rows), "Distances between signatures (simulated)")])


def tracking() -> None:
    panels = []
    with Pipeline(live_views=False) as pipeline:
        for index, shot in enumerate(crossing(frames=90)):
            result = pipeline.process(shot.frame)
            if index in (6, 27, 50):
                rows = object_rows(track_rows(result.tracks, shot.frame.pose), result.labels)
                rows["class"] = rows["track"]  # outlines take their colour from this column
                picture = annotate(result.scene, rows, [f"track {track.id}" for track in result.tracks])
                panels.append((picture[40:400, 80:560], f"Frame {index} (simulated)"))
            if index == 50:
                break
    save("tracking", panels)


def memory_and_map() -> None:
    """The camera goes round four things and then looks away."""
    world = [Placed(1, CAN, -0.2, -0.1), Placed(2, BOX, -0.1, 0.17, 0.4), Placed(3, MUG, 0.08, -0.12)]
    world.append(Placed(4, BOTTLE, 0.22, 0.12))
    studio = Studio(anchored=True, room=False)
    with Pipeline() as pipeline:
        for index in range(165):
            pose = orbit(2 * np.pi * min(index, 110) / 110, 0.85)
            pose[0, 3] += 0.03 * np.clip(index - 110, 0, 19)
            frame = render(world, pose, studio, index).frame
            pipeline.process(frame)
        pipeline.finish()
        summaries, instances = pipeline.memory.summaries(), pipeline.memory.map.instances()

    sheet = np.full((len(summaries) * (CELL + 12), 13 * CELL + 10, 3), 255, np.uint8)
    for row, summary in zip(np.split(sheet, len(summaries)), summaries, strict=True):
        write(row, f"class {summary.id}", 2, 42)
        shown = np.unique(np.linspace(0, len(summary.thumbnails) - 1, 12).round().astype(int))
        for column, view in enumerate(shown, 1):
            picture = cv2.imdecode(np.frombuffer(summary.thumbnails[view], np.uint8), cv2.IMREAD_COLOR)
            cell = row[:, column * CELL + 10 : (column + 1) * CELL + 10]
            cell[:CELL], cell[CELL : CELL + 6] = square(picture), bgr(int(summary.view_clusters[view]))
    save("memory", [(sheet, "Stored views of each class; the bar shows the view cluster (simulated)")])

    drawing, to_camera = np.full_like(frame.colour, 255), np.linalg.inv(orbit(0.3, 0.7, 0.62))
    for one in instances:
        points = one.cloud @ to_camera[:3, :3].T + to_camera[:3, 3]
        pixels = frame.camera.project(points).round().astype(int)
        for point in np.argsort(-points[:, 2]):
            cv2.circle(drawing, pixels[point].tolist(), 2, one.colours[point].tolist(), -1)
        write(drawing, f"instance {one.id}, {one.state}", pixels[:, 0].mean() - 75, pixels[:, 1].min() - 10)
    save("map", [(frame.colour, "What the camera sees now (simulated)"), (drawing, "What the map holds")])


segmentation()
signature()
tracking()
memory_and_map()

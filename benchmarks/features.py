"""The signature: how well it finds an object again, what it does with an input missing, and its speed beside PCL's."""

import csv
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from sklearn.metrics import pairwise_distances

from benchmarks.common import DATA, table, timed
from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.evaluation.experiments import grow
from mgc_ros.evaluation.measures import agreement
from mgc_ros.features.describer import Describer
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.records.scene import Crop
from mgc_ros.sources.crops import read_crops
from mgc_ros.sources.files.foreground import foreground
from mgc_ros.sources.recording import open_recording

DEFAULT, PUBLISHED = Describer(), Describer(FeatureSettings(method="published"))
PCL_NEIGHBOURS = 24  # as many as our normals are fitted to
PCL_TIME = re.compile(r"(?:normals in |^\[done, )([\d.]+) ms", re.MULTILINE)  # not those of loading and saving
TIMED_CROPS = 40
INPUTS = {
    "everything": lambda crop: crop,
    "no mask file": lambda crop: replace(crop, mask=foreground(crop.colour, crop.depth, crop.camera)),
    "no depth, no mask": lambda crop: Crop(crop.colour, foreground(crop.colour, None, None)),
    "no colour": lambda crop: replace(crop, colour=np.full_like(crop.colour, 128)),
}
Labelled = tuple[list[Crop], np.ndarray, np.ndarray]  # crops, their objects, and the height or scene of each


def truth_of(name: str) -> list[dict[str, str]]:
    with (DATA / name / "truth.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def turntable_crops(name: str) -> Labelled:
    crops, rows = dict(read_crops(DATA / name)), truth_of(name)
    return [crops[row["sample"]] for row in rows], *np.array([(row["identity"], row["height"]) for row in rows]).T


def scene_crops(name: str) -> Labelled:
    """Each true box, with the true mask that fills most of it."""
    rows, crops, labels = truth_of(name), [], []
    for frame in open_recording(DATA / name):
        masks = cv2.imread(str(DATA / name / "truth" / f"{frame.name}.png"), cv2.IMREAD_UNCHANGED)
        boxes = {label: cv2.boundingRect((masks == label).view(np.uint8)) for label in np.unique(masks)[1:]}
        for row in (row for row in rows if row["frame"] == frame.name):
            x, y, width, height = box = [int(row[key]) for key in ("x", "y", "width", "height")]
            label = min(boxes, key=lambda label: abs(np.subtract(boxes[label], box)).sum())
            window = np.s_[y : y + height, x : x + width]
            mask = masks[window] == label
            crops.append(Crop(frame.colour[window], mask, frame.depth[window], frame.camera.cropped(x, y)))
            labels.append((row["identity"], frame.name))
    return crops, *np.array(labels).T


def signatures(describer: Describer, crops: Sequence[Crop]) -> np.ndarray:
    return np.array([describer.signature(crop) for crop in crops])


def found_again(vectors: np.ndarray, objects: np.ndarray, places: np.ndarray) -> list[float]:
    """How often the object from elsewhere is nearer than any other object, and the median distance to each."""
    distances, same = pairwise_distances(vectors), objects[:, None] == objects
    itself = np.where(same & (places[:, None] != places), distances, np.inf).min(1)
    other, seen = np.where(same, np.inf, distances).min(1), np.isfinite(itself)
    return [float(np.mean(itself[seen] < other[seen])), float(np.median(itself[seen])), float(np.median(other))]


def pcl_milliseconds(crop: Crop, folder: Path) -> float:
    """Normals and VFH by PCL's own clock, which leaves out start-up and files."""
    assert crop.depth is not None and crop.camera is not None
    v, u = np.nonzero(crop.mask & (crop.depth > 0))
    header = f"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH {len(v)}\nHEIGHT 1\nPOINTS {len(v)}\nDATA ascii"
    cloud, normals, histogram = (folder / f"{name}.pcd" for name in ("cloud", "normals", "vfh"))
    np.savetxt(cloud, crop.camera.lift(u, v, crop.depth[v, u]), "%.6f", header=header, comments="")
    total = 0.0
    for command in (
        ["pcl_normal_estimation", cloud, normals, "-k", str(PCL_NEIGHBOURS)],
        ["pcl_vfh_estimation", normals, histogram],
    ):
        runs = [subprocess.run(command, check=True, capture_output=True, text=True).stdout for _ in range(2)]
        total += min(float(PCL_TIME.findall(output)[0]) for output in runs)
    return total


def speed(crops: Sequence[Crop]) -> None:
    def milliseconds(describer: Describer) -> float:
        return 1000 * float(
            np.mean([min(timed(lambda c=c: describer.signature(c))[1] for _ in range(2)) for c in crops])
        )

    times = {"Default signature": milliseconds(DEFAULT), "Published signature": milliseconds(PUBLISHED)}
    peer = float("nan")
    if shutil.which("pcl_vfh_estimation"):
        with tempfile.TemporaryDirectory() as folder:
            peer = times["PCL, normals and VFH"] = float(np.mean([pcl_milliseconds(c, Path(folder)) for c in crops]))
    else:
        print("\nInstall Debian's pcl-tools to time PCL as well.")
    title = f"Signature of an object of {np.mean([crop.mask.sum() for crop in crops]):,.0f} pixels on average"
    table(title, ["", "ms", "Times PCL's speed"], [[name, time, peer / time] for name, time in times.items()])


def main() -> None:
    sets = {
        "turntable": turntable_crops("turntable"),
        "washington": turntable_crops("washington"),
        "hots": scene_crops("hots"),
    }
    rows = []
    for name, (crops, objects, places) in sets.items():
        thesis = found_again(np.sqrt(signatures(PUBLISHED, crops)), objects, places)[0]
        rows.append([name, thesis, *found_again(signatures(DEFAULT, crops), objects, places)])
    header = ["Set", "Published, rooted", "Default", "Distance to itself", "To the nearest other"]
    table("Nearer to itself from another height or scene than to any other object", header, rows)
    rows = []
    for name, (crops, objects, _) in sets.items():
        for given, reduced in list(INPUTS.items())[: 1 if name == "hots" else None]:
            classes = grow(signatures(DEFAULT, [reduced(crop) for crop in crops]), ClusteringSettings())
            rows.append([name, given, *agreement(objects, classes)])
    table("Classes with an input missing", ["Set", "Given", "Classes", "Purity", "NMI", "ARI"], rows)
    crops = sets["turntable"][0] + sets["washington"][0]
    speed(crops[:: len(crops) // TIMED_CROPS])


if __name__ == "__main__":
    main()

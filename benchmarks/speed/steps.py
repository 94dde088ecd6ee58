"""The time of single steps, beside the libraries that do the same job."""

import re
import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from numba import njit
from sklearn.cluster import HDBSCAN
from threadpoolctl import threadpool_limits

from benchmarks.common import DATA, QUICK, TEST_HELPERS, module_in, timed
from benchmarks.inputs.crops import signatures_of, turntable_crops
from benchmarks.inputs.videos import videos
from benchmarks.methods.clustering import spectral
from benchmarks.methods.video import learned_from_one_box, trackers
from benchmarks.tables import FITTED, LIVE, REAL, WITH_HINDSIGHT, Part, Table
from mgc_ros import CEMD, ManifoldGrowing
from mgc_ros.records.scene import Crop
from mgc_ros.segmentation.published import load_open3d
from mgc_ros.sources.files.cloud_files import read_cloud

THESIS_VIEWS, THESIS_HOURS = 300 if QUICK else 7019, 18  # as the thesis reports its job
TIMED_CROPS, TIMED_FRAMES, TIMED_PAIRS, EXACT_PAIRS = (2, 10, 4, 1) if QUICK else (12, 100, 40, 5)
PCL_NEIGHBOURS = 24  # as many as our normals are fitted to
PCL_TIME = re.compile(r"(?:normals in |^\[done, )([\d.]+) ms", re.MULTILINE)  # not those of loading and saving
Times = dict[str, float]  # milliseconds, by method


def milliseconds(job: Callable[[], object], repeats: int = 2) -> float:
    """The least of several tries, so that loading kernels does not count."""
    return 1000 * min(timed(job, time.process_time)[1] for _ in range(repeats))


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


def describing(crops: list[Crop]) -> Times:
    if not shutil.which("pcl_vfh_estimation"):
        raise SystemExit("PCL is missing: install Debian's pcl-tools")
    crops = crops[:: len(crops) // TIMED_CROPS]
    times = {it.capitalize(): milliseconds(partial(signatures_of, crops, it), 3) for it in ("default", "published")}
    with tempfile.TemporaryDirectory() as folder:
        times["PCL's normals and VFH"] = sum(pcl_milliseconds(crop, Path(folder)) for crop in crops)
    return {name: total / len(crops) for name, total in times.items()}


def tiled(images: list[np.ndarray]) -> np.ndarray:
    """640×480 filled with frames at their own size. Enlarging one would enlarge the object, and shorten the scan."""
    height, width = images[0].shape[:2]
    rows, columns = -(-480 // height), -(-640 // width)
    picks = np.linspace(0, len(images) - 1, rows * columns).astype(int).reshape(rows, columns)
    return np.vstack([np.hstack([images[index] for index in row]) for row in picks])[:480, :640].copy()


def in_videos() -> tuple[Times, Times]:
    """Following a box, and detecting: the means over the first frames of each video."""
    following, detecting = [], []
    for _, images, truth in videos():
        first, box = images[:TIMED_FRAMES], truth[0].tolist()
        for run in trackers().values():
            list(run(first[:3], box))
            following.append(milliseconds(partial(list, run(first, box)), 1) / len(first))
        model, frames = learned_from_one_box(first, box), [tiled(images[offset:]) for offset in range(10)]
        detecting.append(min(milliseconds(partial(list, model.detect(frames)), 1) for _ in range(2)) / len(frames))
    means = np.reshape(following, (len(detecting), -1)).mean(axis=0)
    return dict(zip(trackers(), means, strict=True)), {"Default": np.mean(detecting)}


def reading_clouds() -> Times:
    paths = sorted(DATA.glob("clouds/*.pcd"))
    readers = {"Default": read_cloud, "Open3D": lambda path: load_open3d().io.read_point_cloud(str(path))}
    return {name: np.mean([milliseconds(partial(read, path), 3) for path in paths]) for name, read in readers.items()}


def clustering(crops: list[Crop]) -> Times:
    points = signatures_of(crops)
    return {
        "Default": milliseconds(partial(ManifoldGrowing(reach=1.0).fit, points)),
        "Spectral": milliseconds(partial(spectral(60).fit, points), 1),
        "HDBSCAN": milliseconds(partial(HDBSCAN(algorithm="brute").fit, points), 1),
    }


def cemd(signatures: np.ndarray) -> Times:
    thesis, greedy, exact = module_in(TEST_HELPERS, "literal_thesis"), CEMD().fit(signatures), CEMD(exact=True)
    ones, others = (signatures[start :: len(signatures) // TIMED_PAIRS][:TIMED_PAIRS] for start in (0, 7))
    scan, edges = njit(thesis.algorithm_3), thesis.sorted_edges(greedy.ground_)
    kept = [rows.take(greedy.bins_, axis=1).astype(float) for rows in (ones, others)]
    exact.fit(signatures)
    return {
        "Default": milliseconds(partial(greedy.pairwise, ones, others)) / TIMED_PAIRS**2,
        "The thesis's scan": milliseconds(lambda: [scan(*it, *edges) for it in zip(*kept, strict=True)]) / TIMED_PAIRS,
        "Exact": milliseconds(lambda: list(map(exact, ones[:EXACT_PAIRS], others))) / EXACT_PAIRS,
    }


def row(job: str, times: Times) -> list[str]:
    texts = {name: f"{ms:,.0f}" if ms >= 100 else f"{ms:#.2g}".rstrip(".") for name, ms in times.items()}
    return [job, texts.pop("Default"), "; ".join(f"{name} {text}" for name, text in texts.items())]


def measure() -> Iterator[Part]:
    cv2.setNumThreads(1)
    load_open3d()
    threadpool_limits(1)
    warnings.simplefilter("ignore")  # the peers warn of graphs that are not connected
    yield f"""CPU time on one core, in milliseconds, without reading crops or videos; PCL is timed by its own clock. The
    thesis's job, which then took {THESIS_HOURS} hours, is published signatures, CEMD and published growth. Its views
    are the crops of `turntable` and `washington`, with copies whose colours are swapped."""
    crops = [crop for name in ("turntable", "washington") for crop in turntable_crops(name, 10 if QUICK else 1).crops]
    rows = [row("Live: a crop's signature", describing(crops))]
    rows += map(row, ["Live: following a box, a frame", "Live: detecting in a 640×480 frame"], in_videos())
    rows.append(row("Live: reading a cloud file", reading_clouds()))
    orders = [0, 1, 2], [2, 1, 0], [1, 2, 0]
    copies = (replace(crop, colour=np.ascontiguousarray(crop.colour[..., order])) for order in orders for crop in crops)
    views = list(islice(cycle(copies), THESIS_VIEWS))
    rows.append(row(f"With hindsight: clustering {THESIS_VIEWS:,} signatures", clustering(views)))
    signatures, seconds = timed(partial(signatures_of, views, "published"), time.process_time)
    rows.append(row("With hindsight: CEMD of one pair", cemd(signatures)))
    growth = ManifoldGrowing("published", metric="cemd")
    growth.fit(signatures[:50])  # loads the kernels
    whole = 1000 * seconds + milliseconds(partial(growth.fit, signatures), 1)
    rows.append(row("With hindsight: the thesis's job", {"Default": whole}))
    yield Table(REAL | LIVE | WITH_HINDSIGHT | FITTED, ["Step", "mgc_ros", "Others"], rows)

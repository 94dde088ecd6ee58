"""What is trained for each class: its graph laid flat, and the ferns that tell its view clusters."""

import json
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mgc_ros.clustering.isomap import embed
from mgc_ros.errors import InputError
from mgc_ros.ferns.patch import margin_patches
from mgc_ros.ferns.view_clusters.model import ViewModel
from mgc_ros.memory.storage.pictures import Pictures
from mgc_ros.support.settings import StageSettings

FIRST_VIEW = 0  # the view cluster of a class that is too young to have ferns
MARGIN_PATCHES = 12  # negatives from each crop's margin


@dataclass(frozen=True)
class Chart:
    """As the file holds it. It is unpacked on first use, since most classes are not on the table."""

    packed_graph: bytes
    packed_ferns: bytes

    @cached_property
    def graph(self) -> dict[str, np.ndarray]:
        return _unpack(self.packed_graph)

    @cached_property
    def model(self) -> ViewModel:
        return ViewModel.from_arrays(_unpack(self.packed_ferns))

    def packed(self) -> "Chart":
        return Chart(self.packed_graph, self.packed_ferns)


@dataclass(frozen=True, eq=False)
class Lesson:
    """All that training one class takes, so that another process can do it."""

    view_ids: np.ndarray
    points: np.ndarray  # sided signatures
    patches: np.ndarray
    margins: list[Pictures]  # some of its own views
    others: np.ndarray  # patches of other classes
    previous: Chart | None
    unstored: np.ndarray | None = None  # patches of a batch's crops that were not new enough to keep


def train(lesson: Lesson, settings: StageSettings) -> Chart:
    rng = np.random.default_rng(settings.seed)
    patches = lesson.patches
    margins = [margin_patches(view.picture(), rng, MARGIN_PATCHES) for view in lesson.margins]
    model = ViewModel.train(
        patches if lesson.unstored is None else np.concatenate([patches, lesson.unstored]),
        np.concatenate([*margins, lesson.others]),
        previous=lesson.previous.model if lesson.previous else None,
        method=settings.method,
        seed=settings.seed,
    )
    flat = embed(lesson.points)
    graph = {
        "views": lesson.view_ids[flat.order],
        "clusters": model.assign(patches)[flat.order].astype(np.int32),
        "layout": flat.layout[flat.order].astype(np.float32),
        "edges": np.argsort(flat.order)[flat.edges].astype(np.int32),
    }
    return Chart(_pack(graph), _pack(model.to_arrays()))


def _pack(arrays: dict[str, np.ndarray]) -> bytes:
    """NumPy's own archives take a millisecond or two to open, which the frame path cannot spare."""
    head = json.dumps({name: (array.dtype.str, array.shape) for name, array in arrays.items()})
    return b"".join([head.encode(), b"\n", *(array.tobytes() for array in arrays.values())])


def _unpack(data: bytes) -> dict[str, np.ndarray]:
    head, _, body = data.partition(b"\n")
    arrays, start = {}, 0
    try:
        for name, (kind, shape) in json.loads(head).items():
            arrays[name] = np.frombuffer(body, kind, math.prod(shape), start).reshape(shape)
            start += arrays[name].nbytes
    except (ValueError, TypeError) as error:
        raise InputError("the memory is damaged: the ferns or graph of a class cannot be read") from error
    return arrays

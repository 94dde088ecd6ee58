"""The model trained for each class: a 2D layout of its neighbour graph, and the ferns for its view clusters."""

import json
import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mgc_ros.clustering.isomap import embed
from mgc_ros.errors import InputError
from mgc_ros.ferns.patch import margin_patches
from mgc_ros.ferns.view_clusters.model import ViewModel
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.pictures import Pictures
from mgc_ros.support.settings import StageSettings

FIRST_VIEW_CLUSTER = 0  # the view cluster of a class that is too young to have ferns
MARGIN_PATCHES = 12  # negatives from each crop's margin
MAX_UNPACKED_BYTES = 2**27  # far more than any model's, so that a damaged one cannot fill the RAM


@dataclass(frozen=True)
class ClassModel:
    """The bytes that the file holds. They are unpacked on first use, since most classes are not in view."""

    packed_graph: bytes
    packed_ferns: bytes

    @cached_property
    def graph(self) -> dict[str, np.ndarray]:
        return _unpack(self.packed_graph)

    @cached_property
    def ferns(self) -> ViewModel:
        return ViewModel.from_arrays(_unpack(self.packed_ferns))

    def packed(self) -> "ClassModel":
        """A copy without the unpacked arrays, which is cheap to send to another process."""
        return ClassModel(self.packed_graph, self.packed_ferns)

    def renumbered(self, ids: Mapping[int, int]) -> "ClassModel":
        """The same model for views that have these new ids. Those that have none count as evicted."""
        views = np.array([ids.get(view, -1) for view in self.graph["views"].tolist()])
        return ClassModel(_pack(self.graph | {"views": views}), self.packed_ferns)

    def save(self, file: MemoryFile, class_id: int) -> None:
        file.run("REPLACE INTO charts VALUES (?, ?, ?)", class_id, self.packed_graph, self.packed_ferns)
        file.touch(class_id)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """All that training one class takes, so that another process can do it."""

    view_ids: np.ndarray
    points: np.ndarray  # signatures joined with sketches
    patches: np.ndarray
    margins: list[Pictures]  # views of this class, whose margins give negative samples
    others: np.ndarray  # patches of other classes
    previous: ClassModel | None
    unstored: np.ndarray | None = None  # patches of a batch's crops that were not new enough to keep


def train(training_set: TrainingSet, settings: StageSettings) -> ClassModel:
    rng = np.random.default_rng(settings.seed)
    patches = training_set.patches
    margins = [margin_patches(view.picture(), rng, MARGIN_PATCHES) for view in training_set.margins]
    model = ViewModel.train(
        patches if training_set.unstored is None else np.concatenate([patches, training_set.unstored]),
        np.concatenate([*margins, training_set.others]),
        previous=training_set.previous.ferns if training_set.previous else None,
        method=settings.method,
        seed=settings.seed,
    )
    flat = embed(training_set.points)
    graph = {
        "views": training_set.view_ids[flat.order],
        "clusters": model.assign(patches)[flat.order].astype(np.int32),
        "layout": flat.layout[flat.order].astype(np.float32),
        "edges": np.argsort(flat.order)[flat.edges].astype(np.int32),
    }
    # Most leaves are empty, so the ferns shrink to a fifth, in the file and in RAM.
    return ClassModel(_pack(graph), zlib.compress(_pack(model.to_arrays()), 1))


def _pack(arrays: dict[str, np.ndarray]) -> bytes:
    """NumPy's own archives take a millisecond or two to open, which the frame path cannot spare."""
    head = json.dumps({name: (array.dtype.str, array.shape) for name, array in arrays.items()})
    return b"".join([head.encode(), b"\n", *(array.tobytes() for array in arrays.values())])


def _unpack(data: bytes) -> dict[str, np.ndarray]:
    arrays, start = {}, 0
    try:
        if not data.startswith(b"{"):  # graphs, and the ferns of format 1, are not compressed
            data = zlib.decompressobj().decompress(data, MAX_UNPACKED_BYTES)
        head, _, body = data.partition(b"\n")
        for name, (dtype, shape) in json.loads(head).items():
            arrays[name] = np.frombuffer(body, dtype, math.prod(shape), start).reshape(shape)
            start += arrays[name].nbytes
    except (ValueError, TypeError, zlib.error) as error:
        raise InputError("the memory is damaged: the ferns or graph of a class cannot be read") from error
    return arrays

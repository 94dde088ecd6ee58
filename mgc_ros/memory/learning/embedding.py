"""Give stored views and new tracks their embeddings, away from the frame path."""

from functools import lru_cache

import numpy as np

from mgc_ros.features.embedding import Embedder
from mgc_ros.memory.learning.subprocess_runner import Inline
from mgc_ros.memory.storage.class_views import blob
from mgc_ros.memory.storage.pictures import Pictures, read_pictures
from mgc_ros.memory.storage.store import Store
from mgc_ros.records.scene import Crop

BATCH = 8  # a new track waits for at most this many stored views


class Embeddings:
    """The model lives in the worker's process. For one thread at a time."""

    def __init__(self, model: str, worker: Inline) -> None:
        self._model, self._worker = model, worker
        self._filled: object = None  # the manifolds when last none lacked an embedding
        self.identity = worker.call(_identity, model)

    def close(self) -> None:
        self._worker.close()

    def of(self, crops: list[Crop] | list[Pictures]) -> np.ndarray:
        return self._worker.call(_embed, self._model, crops)

    def fill(self, store: Store) -> set[int]:
        """Embed a few of the stored views that lack it, the newest first. Gives their classes, if any are left."""
        if (manifolds := store.catalogue.manifolds) is self._filled:
            return set()
        lacking = {
            v: item for item, m in manifolds.items() if not m.embedded.all() for v in m.ids[~m.embedded].tolist()
        }
        if not lacking:
            self._filled = manifolds
            return set()
        with store.lock:
            store.flush()
            pictures = read_pictures(store.file, sorted(lacking)[-BATCH:])
        if not pictures:
            return set()
        vectors = self.of(list(pictures.values()))
        with store.writing() as file:
            rows = [(blob(vector), view) for view, vector in zip(pictures, vectors, strict=True)]
            file.run_each("UPDATE signatures SET embedding = ? WHERE view = ?", rows)
            classes = {file.value("SELECT class FROM views WHERE id = ?", view) for view in pictures} - {None}
            file.touch(*classes)
        return classes


@lru_cache(maxsize=1)
def _embedder(model: str) -> Embedder:
    return Embedder(model)


def _identity(model: str) -> str:
    return _embedder(model).identity


def _embed(model: str, crops: list[Crop] | list[Pictures]) -> np.ndarray:
    return _embedder(model).embed([crop.picture() if isinstance(crop, Pictures) else crop for crop in crops])

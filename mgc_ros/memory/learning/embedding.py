"""Give stored views and new tracks their embeddings, away from the frame path."""

from functools import lru_cache

import numpy as np

from mgc_ros.features.embedding import Embedder
from mgc_ros.memory.learning.subprocess_runner import Runner
from mgc_ros.memory.storage import view_rows
from mgc_ros.memory.storage.pictures import Pictures, read_pictures
from mgc_ros.memory.storage.store import Store
from mgc_ros.records.scene import Crop

BATCH_CROPS = 8  # a new track waits for at most this many stored views


class EmbeddingService:
    """Computes embeddings with a model that is loaded in the runner's process. For one thread at a time."""

    def __init__(self, model: str, runner: Runner) -> None:
        self._model, self._runner = model, runner
        self._filled: object = None  # the stored views as they were when all last had embeddings
        self.identity = runner.call(_identity, model)

    def close(self) -> None:
        self._runner.close()

    def of(self, crops: list[Crop] | list[Pictures]) -> np.ndarray:
        return self._runner.call(_embed, self._model, crops)

    def fill(self, store: Store) -> set[int]:
        """Embed a few of the stored views that lack an embedding, the newest first. Gives their classes."""
        if (views_by_class := store.snapshot.views_by_class) is self._filled:
            return set()
        lacking = {
            v: item for item, m in views_by_class.items() if not m.embedded.all() for v in m.ids[~m.embedded].tolist()
        }
        if not lacking:
            self._filled = views_by_class
            return set()
        with store.lock:
            store.flush()
            pictures = read_pictures(store.file, sorted(lacking)[-BATCH_CROPS:])
        if not pictures:
            return set()
        vectors = self.of(list(pictures.values()))
        with store.writing() as file:
            view_rows.write_embeddings(file, dict(zip(pictures, vectors, strict=True)))
            classes = view_rows.classes_of(file, pictures)
            file.touch(*classes)
        return classes


@lru_cache(maxsize=1)
def _embedder(model: str) -> Embedder:
    return Embedder(model)


def _identity(model: str) -> str:
    return _embedder(model).identity


def _embed(model: str, crops: list[Crop] | list[Pictures]) -> np.ndarray:
    return _embedder(model).embed([crop.picture() if isinstance(crop, Pictures) else crop for crop in crops])

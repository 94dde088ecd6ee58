"""Compute a memory's signatures and embeddings again from its crops, for other settings or a later version."""

from collections.abc import Iterator

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.features.describer import Describer
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.memory.learning.embedding import BATCH_CROPS, EmbeddingService
from mgc_ros.memory.learning.subprocess_runner import InlineRunner
from mgc_ros.memory.storage import edits, view_rows
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.pictures import Pictures, read_pictures
from mgc_ros.records.scene import Crop
from mgc_ros.support.prefetch import parallel_map


def describer_for(identity: str) -> Describer | None:
    """The describer that makes signatures of this identity, or the default one for a new memory, which has none."""
    describers = (Describer(FeatureSettings(method=method)) for method in ("default", "published"))
    return next((describer for describer in describers if identity in ("", describer.identity)), None)


def describer_of(file: MemoryFile) -> Describer:
    if describer := describer_for(file.metadata("signature")):
        return describer
    raise InputError(f"{file.path} has the signatures of another version: convert it with `mgc memory rebuild`")


def rebuild(file: MemoryFile, settings: FeatureSettings) -> Iterator[int]:
    """Yields each view's id as it is done. The file changes only at the end, in one transaction.

    Vectors that the settings do not affect are kept, since the camera's own picture is better than a stored crop.
    """
    file.claim()
    describer = Describer(settings)
    embeddings = EmbeddingService(settings.embedding, InlineRunner()) if settings.embedding else None
    describe = describer.identity != file.metadata("signature")
    same_model = embeddings is not None and embeddings.identity == file.metadata("embedding")
    only_missing = same_model and not describe
    views = view_rows.all_ids(file, only_without_embedding=only_missing) if describe or embeddings else []

    def work_on(batch: dict[int, Pictures]) -> tuple[dict[int, Crop], dict[int, np.ndarray]]:
        crops = {view: pictures.crop() for view, pictures in batch.items()}
        return crops, {view: describer.signature(crop) for view, crop in crops.items() if describe}

    signatures: dict[int, np.ndarray] = {}
    vectors: dict[int, np.ndarray] = {}
    batches = (read_pictures(file, views[start : start + BATCH_CROPS]) for start in range(0, len(views), BATCH_CROPS))
    for crops, made in parallel_map(work_on, batches):
        signatures |= made
        if embeddings and crops:
            vectors.update(zip(crops, embeddings.of(list(crops.values())), strict=True))
        yield from crops
    if not (describe or vectors or (embeddings and not same_model)):
        return
    with file.writing():
        view_rows.write_signatures(file, signatures)
        view_rows.write_embeddings(file, vectors)
        file.set_metadata("signature", describer.identity)
        if embeddings:
            file.set_metadata("embedding", embeddings.identity)
        if describe:
            edits.reset_spacings(file)
        file.touch_all()

"""Compute a memory's signatures and embeddings again from its crops, for other settings or a later version."""

import zlib
from collections.abc import Iterator

from mgc_ros.features.describer import Describer
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.memory.learning.embedding import BATCH, Embeddings
from mgc_ros.memory.learning.subprocess_runner import Inline
from mgc_ros.memory.storage.class_views import blob
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.pictures import Pictures, read_pictures
from mgc_ros.records.scene import Crop
from mgc_ros.support.prefetch import side_by_side


def rebuild(file: MemoryFile, settings: FeatureSettings) -> Iterator[int]:
    """Yields each view's id as it is done. The file changes only at the end, in one transaction.

    What the settings leave as it was is kept: a signature from the camera's own picture beats one from a stored crop.
    """
    file.claim()
    describer = Describer(settings)
    embeddings = Embeddings(settings.embedding, Inline()) if settings.embedding else None
    describe = describer.identity != file.fact("signature")
    same_model = embeddings is not None and embeddings.identity == file.fact("embedding")
    lacking = "WHERE embedding IS NULL" if same_model and not describe else ""
    views = [view for (view,) in file.rows(f"SELECT view FROM signatures {lacking}")] if describe or embeddings else []

    def work_on(batch: dict[int, Pictures]) -> tuple[dict[int, Crop], dict[int, bytes]]:
        crops = {view: pictures.crop() for view, pictures in batch.items()}
        return crops, {view: blob(describer.signature(crop)) for view, crop in crops.items() if describe}

    signatures = []
    vectors: list[tuple[bytes, int]] = []
    batches = (read_pictures(file, views[start : start + BATCH]) for start in range(0, len(views), BATCH))
    for crops, made in side_by_side(work_on, batches):
        signatures += [(data, zlib.crc32(data), view) for view, data in made.items()]
        if embeddings and crops:
            vectors += zip(map(blob, embeddings.of(list(crops.values()))), crops, strict=True)
        yield from crops
    if not (describe or vectors or (embeddings and not same_model)):
        return
    with file.writing():
        file.run_each("UPDATE signatures SET signature = ?, checksum = ? WHERE view = ?", signatures)
        file.run_each("UPDATE signatures SET embedding = ? WHERE view = ?", vectors)
        file.set_fact("signature", describer.identity)
        if embeddings:
            file.set_fact("embedding", embeddings.identity)
        if describe:
            file.run("UPDATE classes SET spacing = 0")
        file.touch(*(item for (item,) in file.rows("SELECT id FROM classes")))

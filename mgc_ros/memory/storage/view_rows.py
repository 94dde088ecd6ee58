"""Find, move and update stored views in the file. Call the functions that write inside a transaction."""

import zlib
from collections.abc import Iterable, Mapping

import numpy as np

from mgc_ros.memory.storage.class_views import blob
from mgc_ros.memory.storage.database import MemoryFile


def count(file: MemoryFile) -> int:
    return file.value("SELECT count(*) FROM views")


def all_ids(file: MemoryFile, *, only_without_embedding: bool = False) -> list[int]:
    condition = "WHERE embedding IS NULL" if only_without_embedding else ""
    return [view for (view,) in file.rows(f"SELECT view FROM signatures {condition}")]


def ids_in_class(file: MemoryFile, class_id: int) -> list[int]:
    return [view for (view,) in file.rows("SELECT id FROM views WHERE class = ?", class_id)]


def classes_of(file: MemoryFile, view_ids: Iterable[int]) -> set[int]:
    """The classes of those of the views that are still stored."""
    return {file.value("SELECT class FROM views WHERE id = ?", view) for view in view_ids} - {None}


def assign(file: MemoryFile, view_ids: Iterable[int], class_id: int, tracklet_id: int) -> None:
    rows = [(class_id, tracklet_id, view) for view in view_ids]
    file.run_each("UPDATE views SET class = ?, strand = ? WHERE id = ?", rows)


def move(file: MemoryFile, view_ids: Iterable[int], class_id: int) -> None:
    """For learning, so pinned views stay where they are. Those that come from another class lose their origin."""
    query = "UPDATE views SET class = ?1, former = NULL WHERE id = ?2 AND class != ?1 AND NOT pinned"
    file.run_each(query, [(class_id, view) for view in view_ids])


def delete(file: MemoryFile, view_ids: Iterable[int]) -> None:
    file.run_each("DELETE FROM views WHERE id = ?", [(view,) for view in view_ids])


def write_signatures(file: MemoryFile, by_view: Mapping[int, np.ndarray]) -> None:
    rows = [(data := blob(signature), zlib.crc32(data), view) for view, signature in by_view.items()]
    file.run_each("UPDATE signatures SET signature = ?, checksum = ? WHERE view = ?", rows)


def write_embeddings(file: MemoryFile, by_view: Mapping[int, np.ndarray]) -> None:
    rows = [(blob(embedding), view) for view, embedding in by_view.items()]
    file.run_each("UPDATE signatures SET embedding = ? WHERE view = ?", rows)

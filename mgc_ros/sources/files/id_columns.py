"""Tell a table's columns that only number or name its samples from those that measure them."""

import re

import numpy as np

from mgc_ros.errors import InputError

ID_WORDS = {"id", "ids", "uid", "uuid"}  # such a column is no measurement even if its values repeat
INDEX_NAMES = {"", "#", "id", "index", "no", "row", "sample", "frame", "unnamed: 0"}
INDEX_WORDS = {
    *("index", "idx", "no", "nr", "number", "key", "row", "rowid", "sample", "sampleid", "frame", "unnamed"),
    *("item", "record", "obs", "observation", "case", "subject", "seq", "serial", "name", "file", "filename", "path"),
}
COORDINATE_NAMES = {"x", "y", "z", "t", "u", "v", "time"}
MIN_COUNTING_ROWS = 20  # fewer whole numbers may rise from row to row by chance


def names_samples(name: str) -> bool:
    """Whether a column's name, such as `sample_id`, `RowNo` or none at all, is one that ids are given."""
    words = _words(name)
    return not name.strip("# ") or bool(words and (words[0] in ID_WORDS or words[-1] in ID_WORDS | INDEX_WORDS))


def id_columns(names: list[str], matrix: np.ndarray, counted: bool) -> list[int]:
    """The columns of whole numbers that are named as ids.

    `names` is empty if there is no header. `counted` says that the first column is written in digits alone. If it also
    rises throughout, under a name that does not tell, the table is refused: ids would swamp every other column.
    """
    found = [
        column
        for column, (name, values) in enumerate(zip(names, matrix.T, strict=False))
        if names_samples(name)
        and (values % 1 == 0).all()
        and (ID_WORDS.intersection(_words(name)) or len(np.unique(values)) == len(values))
    ]
    rising = len(matrix) >= MIN_COUNTING_ROWS and matrix.shape[1] > 1 and (np.diff(matrix[:, 0]) > 0).all()
    if counted and rising and not found and not (names and names[0].lower() in COORDINATE_NAMES):
        raise InputError(
            f"column 1 counts upwards, so it may be ids or data; head it id to leave it out, "
            f"or write {matrix[0, 0]:.0f} as {matrix[0, 0]:.1f} to cluster it"
        )
    return found


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]

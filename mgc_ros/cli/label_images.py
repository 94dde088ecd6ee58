"""Write the label images of `mgc segment`, and never over a user's own masks."""

import argparse
import logging
import tempfile
import zlib
from pathlib import Path

import cv2
import numpy as np

from mgc_ros.cli.overwriting import check_replaceable
from mgc_ros.support.private_files import holds_data

PNG_HEADER_BYTES = 33  # the signature and the IHDR chunk
TEXT = b"tEXtSoftware\0mgc segment"  # a chunk's type, and then its data
MARK = (len(TEXT) - 4).to_bytes(4, "big") + TEXT + zlib.crc32(TEXT).to_bytes(4, "big")

log = logging.getLogger(__name__)


class LabelImages:
    """Each image says who wrote it, in a PNG text chunk.

    Those of version 0.2.0 do not. One that looks just like them could still be a user's, so it is moved aside.
    """

    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self._kept_in: Path | None = None

    def write(self, name: str, labels: np.ndarray) -> None:
        path = self._args.out / f"{name}.png"
        if not self._args.overwrite and holds_data(path) and _is_like_an_unmarked_result(path, labels.shape):
            if self._kept_in is None:
                self._kept_in = Path(tempfile.mkdtemp(prefix=".replaced-", dir=self._args.out))
                log.warning(f"the earlier label images are kept in {self._kept_in}")
            path.rename(self._kept_in / path.name)
        check_replaceable(self._args, {path: _is_marked})
        data = _png(labels)
        path.write_bytes(data[:PNG_HEADER_BYTES] + MARK + data[PNG_HEADER_BYTES:])


def _png(labels: np.ndarray) -> bytes:
    return cv2.imencode(".png", labels)[1].tobytes()


def _is_marked(path: Path) -> bool:
    return path.read_bytes().startswith(MARK, PNG_HEADER_BYTES)


def _is_like_an_unmarked_result(path: Path, shape: tuple[int, ...]) -> bool:
    """A 16-bit image of the frame's size, as OpenCV encodes it, with labels that count up from 0."""
    if _is_marked(path):
        return False
    data = path.read_bytes()
    labels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if labels is None or labels.dtype != np.uint16 or labels.shape != shape:
        return False
    return bool(np.bincount(labels.ravel()).all()) and _png(labels) == data

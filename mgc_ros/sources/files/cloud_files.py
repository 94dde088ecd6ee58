"""PCD and PLY files → clouds and frames."""

import io
import struct
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Frame
from mgc_ros.sources.decoding.limits import MAX_MESSAGE_BYTES, check_cloud_size, read_limited
from mgc_ros.sources.decoding.lzf import decompress
from mgc_ros.sources.jobs import Job
from mgc_ros.sources.projection.cloud_messages import PACKED_COLOUR, USED_FIELDS, cloud_from_columns
from mgc_ros.sources.projection.projector import Projector
from mgc_ros.sources.projection.view import Cloud
from mgc_ros.sources.settings import InputSettings
from mgc_ros.support.geometry import pose_matrix
from mgc_ros.support.stamps import FRAME_PERIOD

CLOUD_SUFFIXES = (".pcd", ".ply")
LONGEST_HEADER = 1000  # lines
PLY_TYPES = {
    **dict(zip(("char", "uchar", "short", "ushort", "int", "uint", "float", "double"), "bBhHiIfd", strict=True)),
    **dict(zip(("int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64"), "bBhHiIfd", strict=True)),
}
PLY_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
Field = tuple[str, np.dtype, int]  # name, type, count


def cloud_jobs(paths: list[Path], settings: InputSettings) -> list[Job]:
    """A file names no frame, so `fixed_frame` says that its own is fixed, with z up."""

    def read(path: Path, stamp: int) -> Frame:
        # Files are often unrelated, so none inherits the viewpoint of the last.
        frame = Projector(settings.depth_unit).frame(read_cloud(path))
        return frame.with_metadata(
            stamp=stamp, frame_id=settings.fixed_frame or frame.frame_id, anchored=bool(settings.fixed_frame)
        )

    stems = Counter(path.stem for path in paths)  # a.pcd and a.ply must not write the same label image
    return [
        Job(path.stem if stems[path.stem] == 1 else path.name, partial(read, path, index * FRAME_PERIOD))
        for index, path in enumerate(paths)
    ]


def read_cloud(path: Path) -> Cloud:
    kind = path.suffix[1:].upper()
    try:
        return (_pcd if kind == "PCD" else _ply)(io.BytesIO(read_limited(path)))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (KeyError, IndexError, TypeError, ValueError, OverflowError, struct.error) as error:
        cause = f"its header lacks or misuses {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not a valid {kind} file: {cause}") from error


def _header(file: io.BytesIO, last: str) -> list[list[str]]:
    lines = []
    for _ in range(LONGEST_HEADER):
        if words := file.readline(10_000).decode("utf-8-sig", "replace").split():
            lines.append(words)
            if words[0] == last:
                return lines
    raise ValueError(f"its header does not end in {last}")


def _pcd(file: io.BytesIO) -> Cloud:
    header = {words[0]: words[1:] for words in _header(file, "DATA")}
    names = header["FIELDS"]
    fields = [
        (name, np.dtype(f"<{ {'F': 'f', 'U': 'u', 'I': 'i'}[kind] }{int(size)}"), int(count))
        for name, kind, size, count in zip(
            names, header["TYPE"], header["SIZE"], header.get("COUNT", "1" * len(names)), strict=True
        )
    ]
    width, height = int((header.get("WIDTH") or header["POINTS"])[0]), int(header.get("HEIGHT", "1")[0])
    check_cloud_size(width * height)
    read = {"ascii": _text, "binary": _rows, "binary_compressed": _compressed}[header["DATA"][0]]
    columns = {name: column.reshape(height, width) for name, column in read(file, fields, width * height).items()}
    x, y, z, w, *axis = map(float, header.get("VIEWPOINT", "0001000"))
    return replace(cloud_from_columns(columns), sensor=pose_matrix((x, y, z, *axis, w)))


def _ply(file: io.BytesIO) -> Cloud:
    """The vertices; a mesh's faces are not read."""
    lines = _header(file, "end_header")
    form = {words[0]: words[1:] for words in lines}["format"][0]
    elements: list[tuple[str, int, list[list[str]]]] = []
    for words in lines:
        if words[0] == "element":
            elements.append((words[1], int(words[2]), []))
        elif words[0] == "property":
            elements[-1][2].append(words[1:])
    for name, count, properties in elements:
        check_cloud_size(count)
        fields = [(words[1], np.dtype(PLY_ORDERS[form] + PLY_TYPES[words[0]]), 1) for words in properties]
        columns = (_text if form == "ascii" else _rows)(file, fields, count)
        if name == "vertex":
            return cloud_from_columns({name: column[None] for name, column in columns.items()})
    raise ValueError("it has no vertices")


def _starts(fields: list[Field]) -> tuple[list[tuple[str, np.dtype, int]], int]:
    """The fields that are used, each with its offset in a point; and the size of a point."""
    if min(count for _, _, count in fields) < 0:
        raise ValueError("a field has a negative count")
    ends = np.cumsum([kind.itemsize * count for _, kind, count in fields]).tolist()
    used = [
        (name, kind, start) for (name, kind, _), start in zip(fields, [0, *ends], strict=False) if name in USED_FIELDS
    ]
    return used, ends[-1]


def _rows(file: io.BytesIO, fields: list[Field], count: int) -> dict[str, np.ndarray]:
    used, step = _starts(fields)
    data = file.read(count * step)
    if len(data) < count * step:
        raise InputError(f"it is cut off after {len(data) // step:,} of its {count:,} points")
    return {name: np.ndarray(count, kind, data, start * bool(count), (step,)) for name, kind, start in used}


def _compressed(file: io.BytesIO, fields: list[Field], count: int) -> dict[str, np.ndarray]:
    """Stored field after field, not point after point."""
    used, step = _starts([field for field in fields if field[0] != "_"])  # PCL leaves padding out here
    packed_size, size = struct.unpack("<II", file.read(8))
    if size != count * step or size > MAX_MESSAGE_BYTES:
        raise InputError(
            f"its {count:,} points of {step} bytes do not agree with its {size:,} bytes of data, or are too many"
        )
    data = decompress(np.frombuffer(file.read(packed_size), np.uint8), size)
    return {name: np.frombuffer(data, kind, count, start * count) for name, kind, start in used}


def _text(file: io.BytesIO, fields: list[Field], count: int) -> dict[str, np.ndarray]:
    places = np.cumsum([0, *(repeats for _, _, repeats in fields)]).tolist()
    used = [(name, kind, place) for (name, kind, _), place in zip(fields, places, strict=False) if name in USED_FIELDS]
    lines = list(islice(filter(bytes.strip, file), count))
    if len(lines) < count:
        raise InputError(f"it is cut off after {len(lines):,} of its {count:,} points")
    if not (count and used):
        return {name: np.empty(0, kind) for name, kind, _ in used}
    table = np.loadtxt(lines, usecols=[place for _, _, place in used], comments=None, ndmin=2)
    columns = {}
    with np.errstate(all="ignore"):
        for (name, kind, _), values in zip(used, table.T, strict=True):
            # PCL writes a packed colour as an integer, and wrote it as the float with those bits before 1.8.
            as_integer = name in PACKED_COLOUR and (values == values.round()).all() and np.abs(values).max() < 2**32
            columns[name] = values.astype(np.int64).astype(np.uint32) if as_integer else values.astype(kind)
    return columns

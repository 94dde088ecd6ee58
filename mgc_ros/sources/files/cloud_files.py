"""Read PCD and PLY files as point clouds and frames."""

import io
import struct
from collections import Counter, deque
from dataclasses import replace
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Frame
from mgc_ros.sources.decoding.limits import MAX_MESSAGE_BYTES, check_cloud_size, read_limited
from mgc_ros.sources.decoding.lzf import decompress
from mgc_ros.sources.jobs import FrameJob
from mgc_ros.sources.projection.cloud import Cloud
from mgc_ros.sources.projection.cloud_messages import PACKED_COLOUR, USED_FIELDS, cloud_from_columns
from mgc_ros.sources.projection.projector import Projector
from mgc_ros.sources.settings import InputSettings
from mgc_ros.support.geometry import pose_matrix
from mgc_ros.support.stamps import FRAME_PERIOD

CLOUD_SUFFIXES = (".pcd", ".ply")
MAX_HEADER_LINES = 1000
PLY_TYPES = {
    **dict(zip(("char", "uchar", "short", "ushort", "int", "uint", "float", "double"), "bBhHiIfd", strict=True)),
    **dict(zip(("int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64"), "bBhHiIfd", strict=True)),
}
PLY_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
Field = tuple[str, np.dtype, int]  # name, type, count


def cloud_jobs(paths: list[Path], settings: InputSettings) -> list[FrameJob]:
    """One job for each file. A file has no frame id, so `fixed_frame` declares its coordinates fixed, with z up."""

    def read(path: Path, stamp: int) -> Frame:
        # Files are often unrelated, so none inherits the viewpoint of the last.
        frame = Projector(settings.depth_unit).frame(read_cloud(path))
        return frame.with_metadata(
            stamp=stamp, frame_id=settings.fixed_frame or frame.frame_id, anchored=bool(settings.fixed_frame)
        )

    stems = Counter(path.stem for path in paths)  # a.pcd and a.ply must not write the same label image
    return [
        FrameJob(path.stem if stems[path.stem] == 1 else path.name, partial(read, path, index * FRAME_PERIOD))
        for index, path in enumerate(paths)
    ]


def read_cloud(path: Path) -> Cloud:
    file_format = path.suffix[1:].upper()
    try:
        return (_pcd if file_format == "PCD" else _ply)(io.BytesIO(read_limited(path)))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (KeyError, IndexError, TypeError, ValueError, OverflowError, struct.error) as error:
        cause = f"its header lacks or misuses {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not a valid {file_format} file: {cause}") from error


def _header(file: io.BytesIO, last: str) -> list[list[str]]:
    lines = []
    for _ in range(MAX_HEADER_LINES):
        if words := file.readline(10_000).decode("utf-8-sig", "replace").split():
            lines.append(words)
            if words[0] == last:
                return lines
    raise ValueError(f"its header does not end in {last}")


def _pcd(file: io.BytesIO) -> Cloud:
    header = {words[0]: words[1:] for words in _header(file, "DATA")}
    names = header["FIELDS"]
    fields = [
        (name, np.dtype(f"<{ {'F': 'f', 'U': 'u', 'I': 'i'}[letter] }{int(size)}"), int(count))
        for name, letter, size, count in zip(
            names, header["TYPE"], header["SIZE"], header.get("COUNT", "1" * len(names)), strict=True
        )
    ]
    width, height = int((header.get("WIDTH") or header["POINTS"])[0]), int(header.get("HEIGHT", "1")[0])
    check_cloud_size(width * height)
    read = {"ascii": _read_ascii, "binary": _read_binary, "binary_compressed": _read_compressed}[header["DATA"][0]]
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
        if name != "vertex":
            _skip_ply_element(file, form, count, properties)
            continue
        check_cloud_size(count)
        fields = [(words[1], np.dtype(PLY_ORDERS[form] + PLY_TYPES[words[0]]), 1) for words in properties]
        columns = (_read_ascii if form == "ascii" else _read_binary)(file, fields, count)
        return cloud_from_columns({name: column[None] for name, column in columns.items()})
    raise ValueError("it has no vertices")


def _skip_ply_element(file: io.BytesIO, form: str, count: int, properties: list[list[str]]) -> None:
    """Pass over faces and the like. Each row states the lengths of its own lists, so they are walked one by one."""
    if form == "ascii":
        deque(islice(filter(bytes.strip, file), count), 0)
        return
    if count * len(properties) > len(file.getbuffer()):
        raise InputError(f"it is too short for the {count:,} rows before its vertices")
    parts = [
        (struct.Struct(PLY_ORDERS[form] + PLY_TYPES[words[1]]) if words[0] == "list" else None, PLY_TYPES[words[-2]])
        for words in properties
    ]
    for length, item in chain.from_iterable(repeat(parts, count if parts else 0)):
        items = length.unpack(file.read(length.size))[0] if length else 1
        file.seek(max(items, 0) * struct.calcsize(item), io.SEEK_CUR)


def _field_offsets(fields: list[Field]) -> tuple[list[tuple[str, np.dtype, int]], int]:
    """The fields that are used, each with its offset in a point; and the size of a point."""
    if min(count for _, _, count in fields) < 0:
        raise ValueError("a field has a negative count")
    ends = np.cumsum([dtype.itemsize * count for _, dtype, count in fields]).tolist()
    used = [
        (name, dtype, start) for (name, dtype, _), start in zip(fields, [0, *ends], strict=False) if name in USED_FIELDS
    ]
    return used, ends[-1]


def _read_binary(file: io.BytesIO, fields: list[Field], count: int) -> dict[str, np.ndarray]:
    used, step = _field_offsets(fields)
    data = file.read(count * step)
    if len(data) < count * step:
        raise InputError(f"it is cut off after {len(data) // step:,} of its {count:,} points")
    return {name: np.ndarray(count, dtype, data, start * bool(count), (step,)) for name, dtype, start in used}


def _read_compressed(file: io.BytesIO, fields: list[Field], count: int) -> dict[str, np.ndarray]:
    """Read `binary_compressed` data, which is stored field after field and not point after point."""
    used, step = _field_offsets([field for field in fields if field[0] != "_"])  # PCL leaves padding out here
    packed_size, size = struct.unpack("<II", file.read(8))
    if size != count * step or size > MAX_MESSAGE_BYTES:
        raise InputError(
            f"its {count:,} points of {step} bytes do not agree with its {size:,} bytes of data, or are too many"
        )
    data = decompress(np.frombuffer(file.read(packed_size), np.uint8), size)
    return {name: np.frombuffer(data, dtype, count, start * count) for name, dtype, start in used}


def _read_ascii(file: io.BytesIO, fields: list[Field], count: int) -> dict[str, np.ndarray]:
    places = np.cumsum([0, *(repeats for _, _, repeats in fields)]).tolist()
    used = [
        (name, dtype, place) for (name, dtype, _), place in zip(fields, places, strict=False) if name in USED_FIELDS
    ]
    lines = list(islice(filter(bytes.strip, file), count))
    if len(lines) < count:
        raise InputError(f"it is cut off after {len(lines):,} of its {count:,} points")
    if not (count and used):
        return {name: np.empty(0, dtype) for name, dtype, _ in used}
    matrix = np.loadtxt(lines, usecols=[place for _, _, place in used], comments=None, ndmin=2)
    columns = {}
    with np.errstate(all="ignore"):
        for (name, dtype, _), values in zip(used, matrix.T, strict=True):
            # PCL writes a packed colour as an integer, and wrote it as the float with those bits before 1.8.
            as_integer = name in PACKED_COLOUR and (values == values.round()).all() and np.abs(values).max() < 2**32
            columns[name] = values.astype(np.int64).astype(np.uint32) if as_integer else values.astype(dtype)
    return columns

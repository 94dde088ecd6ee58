"""Read calibration files as ROS, OpenCV, Kalibr, Open3D, BOP and ScanNet write them, and plain camera matrices."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Camera
from mgc_ros.sources.camera.calibration import Calibration
from mgc_ros.sources.decoding.arrays import map_array
from mgc_ros.sources.decoding.depth import MILLIMETRE
from mgc_ros.sources.settings import InputSettings

MAX_FILE_BYTES = 1_000_000
MAX_JSON_BYTES = 50_000_000  # BOP lists every frame's camera, and JSON is quick to parse
# Each program's names for the same thing. They are compared in lower case, without underscores.
MATRIX_KEYS = ("camera_matrix", "k", "intrinsic_matrix", "cam_K", "m_calibrationColorIntrinsic", "mtx")
DISTORTION_KEYS = ("distortion_coefficients", "d", "distortion_coeffs", "dist_coeffs", "dist_coeff", "dist")
Fields = dict[str, Any]


def given_calibration(settings: InputSettings) -> Calibration | None:
    """The calibration that the user has given in place of the input's own, if any."""
    if any(settings.intrinsics):
        return Calibration(Camera(*settings.intrinsics))
    return read_calibration(Path(settings.calibration)) if settings.calibration else None


def read_calibration(path: Path) -> Calibration:
    with naming(path):
        return calibration_in(_one_camera(read_fields(path)))


def read_depth_unit(path: Path) -> float:
    """The length in metres of one unit of depth, or 0 if the file does not state it."""
    with naming(path):
        return depth_unit_in(_one_camera(read_fields(path)))


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn whatever is wrong with a file's content into an `InputError` that names the file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (yaml.YAMLError, SyntaxError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
        raise InputError(f"{path} cannot be read: {' '.join(str(error).split())}") from error


def read_fields(path: Path) -> Fields:
    """A file's top-level entries. A bare matrix becomes the entry `k`."""
    suffix = path.suffix.lower()
    if path.stat().st_size > (limit := MAX_JSON_BYTES if suffix == ".json" else MAX_FILE_BYTES):
        raise InputError(f"it is past the limit of {limit:,} bytes for a calibration")
    if suffix == ".npy":
        return {"k": map_array(path).tolist()}
    data = path.read_bytes()
    content: Any
    if suffix == ".json":
        content = json.loads(data)
    elif suffix == ".xml":
        content = {entry.tag: entry.findtext("data", entry.text) for entry in ElementTree.fromstring(data)}
    elif b"m_calibrationColorIntrinsic" in data:
        content = dict(line.partition(" = ")[::2] for line in data.decode("utf-8-sig").splitlines())
    elif b":" not in (uncommented := re.sub(rb"#.*", b"", data)):
        content = numbers(uncommented.decode("utf-8-sig"))
    else:
        # OpenCV starts with `%YAML:1.0`, which is not YAML, and `ros2 topic echo` writes a document for each message.
        # This loader passes over OpenCV's tags and gives every value as text, so `1e-05` is a number too.
        content = next(yaml.load_all(data.replace(b"%YAML:", b"#"), yaml.BaseLoader), None)
    if not content:
        raise InputError("it is empty")
    return content if isinstance(content, dict) else {"k": content}


def calibration_in(fields: Fields) -> Calibration:
    size = numbers(_entry(fields, "resolution", "image_size")) or [
        float(_entry(fields, f"image_{side}", side, f"m_color{side}") or 0) for side in ("width", "height")
    ]
    model = "fisheye" if any(numbers(_entry(fields, "fisheye_model"))) else fields.get("distortion_model", "")
    if fields.get("camera_model", "pinhole") in ("omni", "ds", "eucm") or model == "fov":
        raise InputError("this lens model is not supported; calibrate as pinhole-radtan or pinhole-equi")
    distortion, projection = (
        numbers(_entry(fields, *DISTORTION_KEYS)),
        numbers(_entry(fields, "projection_matrix", "p")),
    )
    whole = Calibration.from_matrices(_camera_matrix(fields), distortion, projection, model, *size)
    if "intrinsics" in fields and whole.size:
        whole.check_order(*whole.size)
    roi = fields.get("roi") or {}
    return whole.cropped(*(int(_entry(roi, name) or 0) for name in ("x_offset", "y_offset", "width", "height")))


def depth_unit_in(fields: Fields) -> float:
    """`depth_scale` has three meanings, whose ranges do not overlap for any unit from 0.01 mm to 1 cm."""
    scale = float(_entry(fields, "depth_scale", "m_depthShift") or 0)
    if not 0 <= scale < np.inf:
        raise InputError(f"its depth scale is {scale:g}")
    if scale >= 100:  # units in a metre: Open3D and ScanNet
        return 1 / scale
    if scale < 0.01:  # metres in a unit: the RealSense SDK
        return scale
    # Millimetres in a unit: BOP. Elsewhere 1 may as well mean float metres, and the default suits both.
    return scale * MILLIMETRE if scale != 1 or "cam_K" in fields else 0.0


def numbers(value: Any) -> list[float]:
    """A matrix's numbers, row by row: from a list, a list of rows, a `data` entry, or text."""
    value = _entry(value, "data") if isinstance(value, dict) else value
    if isinstance(value, str):
        value = value.translate(str.maketrans(",;[]", "    ")).split()
    rows = value if isinstance(value, list) else [] if value is None else [value]
    return [float(number) for row in rows for number in (row if isinstance(row, list) else [row])]


def _entry(fields: Fields, *names: str) -> Any:
    """The value under the first of these names that the file has, or None."""
    plain = {key.lower().replace("_", ""): value for key, value in dict(fields).items()}
    return next((plain[key] for name in names if (key := name.lower().replace("_", "")) in plain), None)


def _one_camera(fields: Fields) -> Fields:
    """The colour camera's entries, where a file nests them: by camera as Kalibr does, or by frame as BOP does."""
    nested = [
        entry
        for entry in fields.values()
        if isinstance(entry, dict) and entry.keys() & {"intrinsics", "intrinsic_matrix", "cam_K", "fx"}
    ]
    if not nested or _entry(fields, *MATRIX_KEYS):
        return fields
    coloured = [one for one in nested if any(word in str(one.get("rostopic")) for word in ("color", "rgb"))]
    first, *others = coloured or nested
    if any(calibration_in(other) != calibration_in(first) for other in others):
        raise InputError(f"it holds {len(others) + 1} cameras that differ; give a file with only the colour camera")
    return first


def _camera_matrix(fields: Fields) -> list[float]:
    if (stored := _entry(fields, *MATRIX_KEYS)) is None:
        named = [_entry(fields, *names) for names in (["fx"], ["fy"], ["cx", "ppx"], ["cy", "ppy"])]
        if None in named and "intrinsics" not in fields:
            raise InputError("it has no 'camera_matrix', nor what Kalibr, Open3D, BOP or a camera_info call that")
        fx, fy, cx, cy = numbers(fields.get("intrinsics", named))
        return [fx, 0, cx, 0, fy, cy, 0, 0, 1]
    values = numbers(stored)
    if len(values) not in (9, 12, 16):
        raise InputError(f"its camera matrix has {len(values)} numbers, not 3×3, 3×4 or 4×4")
    matrix = np.reshape(values, (-1, 3 if len(values) == 9 else 4))[:3, :3]
    if not matrix[:2, 2].any():  # Open3D and MATLAB store it column by column
        matrix = matrix.T
    if np.tril(matrix, -1).any() or matrix[2, 2] not in (0, 1):
        raise InputError("its camera matrix is not in the order fx 0 cx, 0 fy cy, 0 0 1")
    return matrix.ravel().tolist()

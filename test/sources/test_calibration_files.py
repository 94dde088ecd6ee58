"""Calibrations are read as each program writes them, and refused with the cause where they are wrong or ambiguous."""

import json
from contextlib import suppress
from itertools import permutations

import cv2
import drivers
import numpy as np
import pytest
import yaml
from fuzzing import mutants

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Camera
from mgc_ros.sources.camera.calibration import Calibration
from mgc_ros.sources.camera.calibration_files import read_calibration, read_depth_unit

CAMERA, SIZE, LENS = Camera(611.5, 612.25, 323.0, 236.5), (640, 480), (0.125, -0.25, 1e-05, 0.0)
K = drivers.matrix(CAMERA)
KALIBR = {
    "camera_model": "pinhole",
    "intrinsics": [*CAMERA.intrinsics],
    "distortion_model": "radtan",
    "distortion_coeffs": [*LENS],
    "resolution": [*SIZE],
    "rostopic": "/camera/color/image_raw",
}
INFRARED = KALIBR | {"intrinsics": [385.0, 385.0, 320.0, 240.0], "rostopic": "/camera/infra1/image_rect_raw"}
INFO = {"header": {"frame_id": "a"}, "width": 640, "height": 480, "roi": {"width": 0, "do_rectify": False}}
OPEN3D = {"width": 640, "height": 480, "intrinsic_matrix": K.T.ravel().tolist()}
BOP = {"cam_K": K.ravel().tolist(), "depth_scale": 0.1}
WHOLE, NO_LENS, BARE = Calibration(CAMERA, SIZE, LENS), Calibration(CAMERA, SIZE), Calibration(CAMERA)


def rows(matrix, between=" "):
    return "".join(between.join(f"{number:.18e}" for number in row) + "\n" for row in matrix)


TEXTS = {
    "camchain.yaml": (yaml.dump({"cam0": KALIBR}), WHOLE),
    "stereo-camchain.yaml": (yaml.dump({"cam0": INFRARED, "cam1": KALIBR}), WHOLE),
    "equi.yaml": (
        yaml.dump({"cam0": KALIBR | {"distortion_model": "equidistant"}}),
        Calibration(CAMERA, SIZE, LENS, True),
    ),
    "echo.yaml": ((yaml.dump(INFO | {"k": K.ravel().tolist(), "d": [*LENS]}) + "---\n") * 3 + "header:\n  st", WHOLE),
    "rostopic.txt": (yaml.dump(INFO | {"K": K.ravel().tolist(), "D": [*LENS]}, default_flow_style=None), WHOLE),
    "intrinsic.json": (json.dumps(OPEN3D, indent="\t"), NO_LENS),
    "parameters.json": (json.dumps({"class_name": "PinholeCameraParameters", "intrinsic": OPEN3D}), NO_LENS),
    "camera.json": (json.dumps(vars(CAMERA) | {"width": 640, "height": 480}), NO_LENS),
    "scene_camera.json": (json.dumps({"1": BOP, "7": BOP}), BARE),
    "cam_K.txt": (rows(K), BARE),
    "tabs.txt": ("# K\n" + rows(K, "\t"), BARE),
    "matlab.csv": ("\ufeff" + rows(K.T, ",").replace("\n", "\r\n"), BARE),
    "printed.txt": (str(K), BARE),
    "list.json": (json.dumps(K.tolist()), BARE),
    "intrinsic_color.txt": (rows(np.block([[K, np.zeros((3, 1))], [0, 0, 0, 1]])), BARE),
}


@pytest.mark.parametrize("name", TEXTS)
def test_each_program_gives_the_same_camera(tmp_path, name):
    text, expected = TEXTS[name]
    (tmp_path / name).write_bytes(text.encode())
    assert read_calibration(tmp_path / name) == expected


@pytest.mark.parametrize("name", ["camchain.yaml", "echo.yaml", "intrinsic.json", "scene_camera.json", "cam_K.txt"])
def test_a_damaged_file_is_a_camera_or_a_refusal(tmp_path, name):
    for mutant in mutants(TEXTS[name][0].encode()):
        (tmp_path / name).write_bytes(mutant)
        with suppress(InputError):
            assert read_calibration(tmp_path / name).camera.fx > 0 <= read_depth_unit(tmp_path / name)


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
@pytest.mark.parametrize("keys", [("camera_matrix", "distortion_coefficients"), ("cameraMatrix", "distCoeffs"), "KD"])
def test_files_that_opencv_writes(tmp_path, suffix, keys):
    storage = cv2.FileStorage(str(path := tmp_path / f"calib.{suffix}"), cv2.FILE_STORAGE_WRITE)
    for key, value in {"image_width": 640, "image_height": 480, keys[0]: K, keys[1]: np.c_[[*LENS]]}.items():
        storage.write(key, value)
    storage.release()
    assert read_calibration(path) == WHOLE


def test_opencvs_old_first_line_and_its_fisheye_flag(tmp_path):
    matrix = "!!opencv-matrix\n   dt: d\n   data: "
    text = f"%YAML:1.0\nfisheye_model: 1\nCamera_Matrix: {matrix}{K.ravel().tolist()}\nD: {matrix}{[*LENS]}\n"
    (path := tmp_path / "out.yml").write_text(text)
    assert read_calibration(path) == Calibration(CAMERA, None, LENS, True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"cam0": INFRARED, "cam1": KALIBR | {"rostopic": "/right"}}, "2 cameras that differ"),
        ({"cam0": KALIBR | {"camera_model": "omni"}}, "not supported"),
        ({"cam0": KALIBR | {"intrinsics": [611.5, 323.0, 612.25, 236.5]}}, "not in the order"),
        ({"K": [611.5, 612.25, 323, 236.5, 0, 0, 0, 0, 1]}, "not in the order"),
        ({"K": [1, 2, 3]}, "3 numbers"),
        ({"name": "a"}, "no 'camera_matrix'"),
    ],
)
def test_a_wrong_or_ambiguous_file_is_refused(tmp_path, content, cause):
    (path := tmp_path / "calib.yaml").write_text(yaml.dump(content))
    with pytest.raises(InputError, match=rf"calib\.yaml.*{cause}"):
        read_calibration(path)


@pytest.mark.parametrize(("right", "size"), [((525, 525, 319.5, 239.5), SIZE), ((385, 385, 322, 238), SIZE)])
def test_intrinsics_in_any_other_order_are_refused(right, size):
    assert Calibration(Camera(*right)).sized(*size).camera == Camera(*right)
    for order in set(permutations(right)) - {right}:
        with pytest.raises(InputError, match="not in the order"):
            Calibration(Camera(*order)).sized(*size)


@pytest.mark.parametrize("unusual", [(319.6, 417.1, 320.2, 244.3), (1075, 1073, 210, 160)])
def test_stretched_and_cropped_images_keep_their_intrinsics(unusual):
    assert Calibration(Camera(*unusual)).sized(*SIZE).camera.intrinsics == pytest.approx(unusual)


def test_intrinsics_of_larger_images_are_refused_unless_they_state_their_size():
    with pytest.raises(InputError, match=r"1\.3 times as large"):
        Calibration(CAMERA).sized(480, 360)
    assert Calibration(CAMERA, SIZE).sized(480, 360).camera.fx == pytest.approx(0.75 * CAMERA.fx)


@pytest.mark.parametrize("d", [(1, 2, 3, 4), (1, 2, 3, 4, 0), (1, 2, 0, 0, 3, 4, 0, 0)])
def test_equidistant_coefficients_in_the_order_of_ros_and_of_orbbec(d):
    assert Calibration.from_matrices(K.ravel(), d, (), "equidistant", *SIZE).distortion == (1, 2, 3, 4)

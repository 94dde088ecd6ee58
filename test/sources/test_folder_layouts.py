"""Folders are read as other programs lay them out, with the calibration, depth unit and poses that they state."""

import json
from dataclasses import replace

import cv2
import drivers
import numpy as np
import pytest
from recordings import calibration_text, read, same, small, write_folder

from mgc_ros.errors import InputError
from mgc_ros.sources.simulator.render import orbit

FRAMES = [small(index) for index in range(3)]
POSES = [orbit(0.2 * index) for index in range(3)]
K = drivers.matrix(FRAMES[0].camera)


def write(folder, colour, depth, units=1000, frames=FRAMES):
    """`colour` and `depth` are file names, with a place for the frame's number."""
    for index, frame in enumerate(frames):
        for name, image in (colour, frame.colour), (depth, np.rint(frame.depth * units).astype(np.uint16)):
            (path := folder / name.format(index)).parent.mkdir(exist_ok=True)
            cv2.imwrite(str(path), image)
    return folder


def square(matrix):
    return np.block([[matrix, np.zeros((3, 1))], [0, 0, 0, 1]])


def assert_posed(folder):
    frames = read(folder, fixed_frame="world")
    assert np.allclose([frame.pose for frame in frames], POSES, atol=1e-6) and all(frame.anchored for frame in frames)
    assert not any(frame.anchored for frame in read(folder))


@pytest.mark.parametrize(
    ("colour", "depth"),
    [
        ("RGB/{}.png", "Depth/{}.png"),
        ("color/{}.png", "depth/{}.png"),
        ("image/{}.png", "depth/{}.png"),
        ("rgb/rgb_{}.png", "depth/depth_{}.png"),
        ("rgb/{}.png", "depth/{}_depth.png"),
        ("rgb_{}.png", "depth_{}.png"),
        ("{}-Color.PNG", "{}-Depth.PNG"),
        ("color_image{}.png", "depth_image{}.png"),
    ],
)
def test_names_that_people_give(tmp_path, colour, depth):
    np.savetxt(write(tmp_path, colour, depth) / "cam_K.txt", K)
    frames = read(tmp_path)
    assert same(frames, FRAMES) and [frame.name for frame in frames] == ["0", "1", "2"]
    assert frames[0].camera == FRAMES[0].camera and frames[0].unit_assumed


def test_two_images_that_could_be_one_frame_are_refused(tmp_path):
    write(write(tmp_path, "rgb_{}.png", "depth_{}.png"), "color_{}.png", "depth_{}.png")
    with pytest.raises(InputError, match="both seem to be frame 0"):
        read(tmp_path)


@pytest.mark.parametrize(
    "stored",
    [lambda z: z, lambda z: z.astype(">f8")[..., None], *(lambda z, t=t: np.rint(z * 1000).astype(t) for t in "Hi")],
)
def test_depth_as_npy(tmp_path, stored):
    (write_folder(tmp_path, FRAMES[:1]) / "depth/0.png").unlink()
    np.save(path := tmp_path / "depth/0.npy", stored(FRAMES[0].depth))
    assert same(read(tmp_path), FRAMES[:1])
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(InputError, match=r"0\.npy: it is cut off"):
        read(tmp_path)


def test_open3d(tmp_path):
    write(tmp_path, "color/{:05}.png", "depth/{:05}.png", 4000)
    stated = {"width": 40, "height": 30, "intrinsic_matrix": K.T.ravel().tolist(), "depth_scale": 3999.99975}
    (tmp_path / "intrinsic.json").write_text(json.dumps(stated, indent="\t"))
    with (tmp_path / "trajectory.log").open("w") as file:
        for index, pose in enumerate(POSES):
            np.savetxt(file, pose, header=f"{index} {index} {index + 1}", comments="")
    assert same(read(tmp_path), FRAMES) and not read(tmp_path)[0].unit_assumed
    assert same(read(tmp_path, intrinsics=FRAMES[0].camera.intrinsics), FRAMES)
    assert np.allclose(read(tmp_path, depth_unit=0.0005)[0].depth, 2 * FRAMES[0].depth)
    assert_posed(tmp_path)


def test_bop_gives_each_frame_its_own_camera(tmp_path):
    write(tmp_path, "rgb/{:06}.png", "depth/{:06}.png", 10_000)
    cameras = {
        index: {
            "cam_K": drivers.matrix(FRAMES[0].camera.cropped(index, 0)).ravel().tolist(),
            "depth_scale": 0.1,
            "cam_R_w2c": inverse[:3, :3].ravel().tolist(),
            "cam_t_w2c": (1000 * inverse[:3, 3]).tolist(),
        }
        for index, inverse in enumerate(np.linalg.inv(POSES))
    }
    (tmp_path / "scene_camera.json").write_text(json.dumps(cameras))
    frames = read(tmp_path)
    assert same(frames, FRAMES) and [frame.camera.cx for frame in frames] == [19, 18, 17]
    assert_posed(tmp_path)


def test_scannet_has_two_cameras_and_poses_that_may_be_lost(tmp_path, caplog):
    cut = [replace(frame, colour=frame.colour[5:-5, 2:-2], depth=frame.depth[5:-5, 2:-2]) for frame in FRAMES]
    write(tmp_path, "unused/{}.png", "depth/{}.png")
    write(tmp_path, "color/{}.png", "unused/{}.png", frames=cut)
    for part in "intrinsic", "pose":
        (tmp_path / part).mkdir()
    np.savetxt(tmp_path / "intrinsic/intrinsic_color.txt", square(drivers.matrix(FRAMES[0].camera.cropped(2, 5))))
    np.savetxt(tmp_path / "intrinsic/intrinsic_depth.txt", square(K))
    for index, pose in enumerate(POSES):
        np.savetxt(tmp_path / f"pose/{index}.txt", pose)
    assert same(read(tmp_path), cut)
    assert_posed(tmp_path)
    np.savetxt(tmp_path / "pose/1.txt", np.full((4, 4), -np.inf))
    assert len(read(tmp_path, fixed_frame="world")) == 2 and "tracking was lost" in caplog.text


def test_scannets_export_into_one_folder(tmp_path):
    write(tmp_path, "frame-{:06}.color.png", "frame-{:06}.depth.pgm", 5000)
    matrix = " ".join(map(str, square(K).ravel()))
    (tmp_path / "_info.txt").write_text(
        "m_colorWidth = 40\nm_colorHeight = 30\nm_depthShift = 5000\n"
        f"m_calibrationColorIntrinsic = {matrix} \nm_calibrationDepthIntrinsic = {matrix} \n"
    )
    for index, pose in enumerate(POSES):
        np.savetxt(tmp_path / f"frame-{index:06}.pose.txt", pose)
    assert same(read(tmp_path), FRAMES)
    assert_posed(tmp_path)


@pytest.mark.parametrize("scale", [10_000, 0.1, 0.0001])
def test_a_depth_scale_in_the_given_calibration_in_each_convention(tmp_path, scale):
    write(tmp_path, "rgb/{}.png", "depth/{}.png", 10_000)
    (path := tmp_path / "mine.yaml").write_text(f"{calibration_text(FRAMES[0])}depth_scale: {scale}\n")
    assert same(read(tmp_path, calibration=str(path)), FRAMES)


def test_a_fixed_frame_needs_poses(tmp_path):
    with pytest.raises(InputError, match="no transform"):
        read(write_folder(tmp_path, FRAMES), fixed_frame="map")

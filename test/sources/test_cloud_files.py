"""PCD and PLY files are read in every form, or refused with the cause."""

import struct

import numpy as np
import pytest
from cloud_writers import pcd, ply
from recordings import PERIOD, points_in_frame_id, read, same, small

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Camera
from mgc_ros.sources.recording import open_recording

SMALL = small()
PCD_FORMS = ["ascii", "binary", "binary_compressed"]


def read_bytes(path, content, **settings):
    path.write_bytes(content)
    return read(path, **settings)


@pytest.mark.parametrize("colour", "UF")
@pytest.mark.parametrize("form", PCD_FORMS)
def test_pcd(form, colour, tmp_path):
    assert same(read_bytes(tmp_path / "a.pcd", pcd(SMALL, form, colour)), [SMALL])


def test_pcd_text_as_pcl_and_windows_write_it(tmp_path):
    content = pcd(SMALL, "ascii").replace(b"F F F U", b"F F F F").replace(b"\n", b"\r\n")
    assert same(read_bytes(tmp_path / "A.PCD", b"\xef\xbb\xbf" + content + b"\r\n"), [SMALL])


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_ply(form, tmp_path):
    (frame,) = read_bytes(tmp_path / "a.ply", ply(SMALL, form))
    assert np.allclose(points_in_frame_id(frame), points_in_frame_id(SMALL), atol=1e-4)
    assert np.array_equal(frame.colour[frame.depth > 0], SMALL.colour[SMALL.depth > 0])


def test_a_pcds_viewpoint_is_where_the_camera_stood(tmp_path):
    points = points_in_frame_id(SMALL) * (1, -1, -1) + np.array([1, 2, 3])
    (frame,) = read_bytes(tmp_path / "a.pcd", pcd(SMALL, "binary", "U", "1 2 3 0 1 0 0", points), fixed_frame="map")
    assert np.allclose(points_in_frame_id(frame), points, atol=1e-4)
    assert frame.frame_id == "map" and np.allclose(frame.up, (0, 0, -1))


def test_a_folder_of_clouds_is_read_in_natural_order_past_a_bad_one(tmp_path):
    for name, content in {"s10.pcd": pcd(SMALL, "binary"), "s2.ply": ply(SMALL, "ascii"), "s3.pcd": b"?"}.items():
        (tmp_path / name).write_bytes(content)
    recording = open_recording(tmp_path)
    assert [(frame.name, frame.stamp) for frame in recording] == [("s2", 0), ("s10", 2 * PERIOD)]
    assert recording.skipped == 1


@pytest.mark.parametrize("form", PCD_FORMS)
def test_a_cut_off_or_huge_file_is_refused(form, tmp_path):
    with pytest.raises(InputError, match="cut off"):
        read_bytes(tmp_path / "a.pcd", pcd(SMALL, form)[:-500])
    with pytest.raises(InputError, match="past the limit"):
        read_bytes(tmp_path / "a.pcd", pcd(SMALL, form).replace(b"HEIGHT 30", b"HEIGHT 3000000"))


def test_a_real_unorganised_cloud_is_the_depth_image_that_it_came_from(data):
    (frame,) = read(data / "clouds" / "osd_test56_unorganised.pcd")
    assert frame.camera == Camera(525, 525, 319.5, 239.5) and frame.depth.shape == (480, 640)
    assert np.count_nonzero(frame.depth) == 165_114


def test_the_other_real_clouds(data):
    frames = {frame.name: frame for frame in read(data / "clouds")}
    mug, milk = frames["washington_coffee_mug"], frames["milk_cartoon_all_small_clorox"]
    assert len(frames) == 4 and milk.camera.fx == 525 and milk.depth.shape == (480, 640)
    assert np.allclose(points_in_frame_id(mug)[0], (-0.006575, 0.75, 0.064435), atol=1e-5)


def test_files_that_share_a_stem_are_frames_of_different_names(tmp_path):
    for name, content in {
        "a.pcd": pcd(SMALL, "binary"),
        "a.ply": ply(SMALL, "ascii"),
        "b.pcd": pcd(SMALL, "binary"),
    }.items():
        (tmp_path / name).write_bytes(content)
    assert [frame.name for frame in read(tmp_path)] == ["a.pcd", "a.ply", "b"]


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_a_ply_with_its_faces_first(tmp_path, form):
    (tmp_path / "plain.ply").write_bytes(plain := ply(small(), form))
    order = ">" if "big" in form else "<"
    faces = struct.pack(f"{order}H3iBH4iB", 3, 0, 1, 2, 9, 4, 0, 1, 2, 3, 9)
    declared = b"element face 2\nproperty list ushort int vertex_indices\nproperty uchar red\nelement vertex"
    header, _, body = plain.partition(b"end_header\n")
    header = header.partition(b"element face")[0].replace(b"element vertex", declared)
    body = (b"3 0 1 2 9\n4 0 1 2 3 9\n" if form == "ascii" else faces) + body
    (tmp_path / "faces.ply").write_bytes(header + b"end_header\n" + body)
    assert same(read(tmp_path / "faces.ply"), read(tmp_path / "plain.ply"))

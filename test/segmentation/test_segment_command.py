import cv2
import numpy as np
import pytest
from table_scenes import segment

from mgc_ros.cli.main import main
from mgc_ros.sources.recording import open_recording
from mgc_ros.sources.simulator.scenarios import random_table


@pytest.fixture
def folder(tmp_path):
    frame = next(random_table(0, 4)).frame
    for part in ("rgb", "depth"):
        (tmp_path / part).mkdir()
    for name, scale in (("full", 1000), ("covered", 0)):
        cv2.imwrite(str(tmp_path / "rgb" / f"{name}.png"), frame.colour)
        cv2.imwrite(str(tmp_path / "depth" / f"{name}.png"), (scale * frame.depth).round().astype(np.uint16))
    (tmp_path / "camera.yaml").write_text(
        "image_width: 640\nimage_height: 480\ncamera_matrix:\n  data: [525, 0, 319.5, 0, 525, 239.5, 0, 0, 1]\n"
    )
    return tmp_path


def test_it_writes_a_label_image_for_each_frame_and_says_why_one_is_empty(folder, capsys):
    assert main(["segment", str(folder), "--out", str(folder / "out")]) == 0
    full, covered = (cv2.imread(str(folder / "out" / f"{name}.png"), -1) for name in ("full", "covered"))
    assert (full.shape, full.max(), covered.max()) == ((480, 640), 4, 0)
    assert "1 of 2 frames, first covered: the frame has no depth" in capsys.readouterr().err


def test_it_will_not_write_over_its_input(folder, capsys):
    before = (folder / "depth" / "full.png").read_bytes()
    assert main(["segment", str(folder), "--out", str(folder / "depth")]) == 2
    assert "--out" in capsys.readouterr().err
    assert (folder / "depth" / "full.png").read_bytes() == before


@pytest.mark.parametrize(
    ("path", "least", "most"),
    [
        ("clouds/milk_cartoon_all_small_clorox.pcd", 3, 3),
        ("clouds/osd_test56_unorganised.pcd", 6, 12),
        ("bags/kinect_cloud.bag", 1, 1),
        ("clouds/washington_coffee_mug.pcd", 0, 0),
    ],
)
def test_real_clouds(data, path, least, most):
    scene = segment(next(iter(open_recording(data / path))))
    near = [found for found in scene.segments if found.centre[2] < 1.4 and not found.partial]
    assert least <= len(near) <= most

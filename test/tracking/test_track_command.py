import csv
import subprocess
import sys

import cv2
import numpy as np
import pytest
from moving_pictures import BACKGROUND, picture

from mgc_ros.cli.main import main
from mgc_ros.ferns.tracking.boxes import centred, overlap

IMAGES = [*(picture((60 + 3 * i, 80, 48, 48)) for i in range(11)), BACKGROUND]


def rows(path):
    return list(csv.reader(path.read_text().splitlines()))


@pytest.fixture(params=["folder", "file"])
def video(request, tmp_path):
    if request.param == "folder":
        for index, image in enumerate(IMAGES):
            cv2.imwrite(str(tmp_path / f"shot {index}.png"), image)
        (tmp_path / "notes.txt").write_text("not a picture")
        return tmp_path
    writer = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 30, (320, 240))
    for image in IMAGES:
        writer.write(image)
    writer.release()
    return tmp_path / "clip.avi"


def test_it_writes_a_row_a_frame_with_empty_cells_while_lost(video, tmp_path):
    assert main(["track", str(video), "--box", "60,80,48,48", "--out", str(tmp_path / "boxes.csv")]) == 0
    header, *found = rows(tmp_path / "boxes.csv")
    assert header == ["frame", "x", "y", "width", "height", "confidence"]
    assert [float(row[1]) for row in found[:11]] == pytest.approx(range(60, 93, 3), abs=2)
    assert found[11][:5] == ["11", "", "", "", ""]


def test_a_refused_box_leaves_an_earlier_result_alone(video, tmp_path, capsys):
    out = tmp_path / "boxes.csv"
    out.write_text("earlier")
    assert main(["track", str(video), "--box", "900,80,48,48", "--out", str(out)]) == 2
    assert "outside" in capsys.readouterr().err
    assert out.read_text() == "earlier"


def test_the_input_is_never_written_over(video, capsys):
    out = video / "shot 3.png" if video.is_dir() else video
    before = out.read_bytes()
    assert main(["track", str(video), "--box", "60,80,48,48", "--out", str(out)]) == 2
    assert "overwritten" in capsys.readouterr().err
    assert out.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("none.mp4", "no such"),
        ("bad.mp4", "as a video"),
        ("notes.txt", "as a video"),
        ("caf\udce9.mp4", "not UTF-8"),
        ("empty", "no pictures"),
        ("bad", "1.png"),
    ],
    ids=ascii,
)
def test_bad_input_gives_one_line(name, cause, tmp_path):
    for folder in ("empty", "bad"):
        (tmp_path / folder).mkdir()
    for file in ("bad.mp4", "notes.txt", "caf\udce9.mp4", "bad/1.png"):
        (tmp_path / file).write_bytes(b"nothing of the kind\n" * 200)
    # In a process of its own, since FFmpeg writes straight to standard error.
    words = [sys.executable, "-m", "mgc_ros", "track", tmp_path / name, "--box", "1,1,9,9", "--out", tmp_path / "b.csv"]
    result = subprocess.run(words, capture_output=True, text=True)
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert cause in line


def test_tracking_loads_no_slow_library(video, tmp_path):
    script = "import sys; from mgc_ros.cli.main import main; assert not main(sys.argv[1:]); print(*sys.modules)"
    words = [sys.executable, "-c", script, "track", video, "--box", "60,80,48,48", "--out", tmp_path / "b.csv"]
    assert not {"torch", "transformers", "sklearn", "open3d"} & set(subprocess.check_output(words, text=True).split())


def test_a_real_pedestrian_is_followed_out_of_view_and_back(data, tmp_path):
    folder = data / "tracking" / "pedestrian2"
    assert main(["track", str(folder / "video.mpg"), "--box", "123,135,22,54", "--out", str(tmp_path / "b.csv")]) == 0
    truth, found = (
        np.array([centred([float(cell or "nan") for cell in row[1:5]]) for row in rows(path)[1:]])
        for path in (folder / "truth.csv", tmp_path / "b.csv")
    )
    assert 2 * (overlap(truth, found) > 0.5).sum() / np.isfinite([truth[:, 0], found[:, 0]]).sum() > 0.85

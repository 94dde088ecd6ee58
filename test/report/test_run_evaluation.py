import json

import pytest

from mgc_ros.cli.main import main
from mgc_ros.errors import InputError
from mgc_ros.evaluation.runs import evaluate_run

SHOWN = [*range(10), *range(30, 40)]  # nothing is in view between these
TRUTH = "frame,identity,x,y,width,height\n" + "".join(
    f"{frame:03},{name},{x},0,10.0,10\n" for frame in SHOWN for name, x in (("mug", 0), ("thé", 50))
)


@pytest.fixture
def run(tmp_path):
    """The mug is unknown at first, and has its class again on its return. The tea then gets the mug's class."""
    lines = ["frame,stamp,track,class,live_class,score,x,y,width,height"]
    for frame in SHOWN:
        lines.append(f"{frame:03},{frame / 30},{1 + (frame > 4)},1,{1 if frame > 1 else -1},0.5,1,0,10,10")
        lines.append(f"{frame:03},{frame / 30},{3 + (frame > 9)},2,{2 - (frame > 9)},0.95,50,{9 * (frame > 37)},10,10")
    (tmp_path / "detections.csv").write_text("\n".join(lines))
    (tmp_path / "truth.csv").write_text(TRUTH, "utf-8")
    return tmp_path


def test_the_figures_of_a_run_worked_out_by_hand(run):
    assert main(["evaluate", str(run), "--truth", str(run / "truth.csv"), "--out", str(run)]) == 0
    figures = json.loads((run / "results.json").read_text())
    expected = {"recall": 38 / 40, "ari": 1, "classes": 2, "track_switches": 1, "mixed_tracks": 0, "live_wrong": 8 / 38}
    expected |= {"confident_share": 18 / 38, "confident_wrong": 8 / 18, "live_returned": 10 / 18}
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert figures["live_ari"] < 0.5 and figures["confusion"]["views"] == [[20, 0], [0, 18]]


@pytest.mark.parametrize(
    "saved",
    [
        ("\ufeff" + TRUTH.replace(",", ";").replace(".", ",").replace("\n", "\r\n") + ";;;;;\r\n").encode(),
        TRUTH.replace("\n00", "\n").replace("frame,", "Frame, ").encode("cp1252"),
        TRUTH.replace(",mug", '.png,"mug"').replace(",", "\t").encode() + b"015\tmug\t\t\t\t\n",
    ],
)
def test_the_truth_as_a_spreadsheet_saves_it(run, saved):
    (run / "saved.csv").write_bytes(saved)
    assert evaluate_run(run, run / "saved.csv").figures == evaluate_run(run / "detections.csv", run).figures


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (TRUTH.replace("identity", "label").encode(), "one column named identity"),
        (TRUTH.replace("\n0", "\nimage0").encode(), "no frame in common"),
        (TRUTH.replace("10.0", "wide", 1).encode(), "line 2: width is 'wide'"),
        (TRUTH.replace("10.0", "10,5", 1).encode(), "line 2: it has more cells"),
        (TRUTH.encode("utf-16"), "not UTF-8"),
        (b"frame,identity,x,y,width,height\n", "no boxes"),
    ],
)
def test_a_bad_truth_is_named(run, saved, cause):
    (run / "truth.csv").write_bytes(saved)
    with pytest.raises(InputError, match=cause):
        evaluate_run(run, run)


def test_a_run_that_found_nothing_scores_nothing(run, capsys):
    (run / "detections.csv").write_text("frame,stamp,track,class,live_class,score,x,y,width,height\n")
    assert main(["evaluate", str(run), str(run / "truth.csv"), "--out", str(run)]) == 0
    assert json.loads((run / "results.json").read_text())["recall"] == 0
    assert main(["evaluate", str(run)]) == 2
    assert "--truth" in capsys.readouterr().err

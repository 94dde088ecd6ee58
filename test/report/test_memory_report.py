import shutil
from pathlib import Path

from mgc_ros.cli.main import main


def test_the_report_comes_from_the_file_alone_and_replaces_only_a_report(tmp_path):
    path = Path(shutil.copy(Path(__file__).parents[1] / "memory" / "format_1.db", tmp_path))
    before, page = path.read_bytes(), tmp_path / "page.html"
    for _ in range(2):
        assert main(["memory", "report", str(path), "--out", str(page)]) == 0
    assert "3 classes · 7 views" in page.read_text("utf-8") and "boîte" in page.read_text("utf-8")
    page.write_text("my notes")
    assert main(["memory", "report", str(path), "--out", str(page)]) == 2
    assert main(["memory", "report", str(path), "--out", str(path), "--overwrite"]) == 2
    assert (path.read_bytes(), page.read_text()) == (before, "my notes")

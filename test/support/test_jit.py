import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mgc_ros.support import jit

HELPER = "from mgc_ros.support.jit import helper\n@helper()\ndef number():\n    return {}\n"
KERNEL = """
from mgc_ros.support.jit import kernel
{}
@kernel()
def answer():
    return {}()
"""
IMPORTS = {
    "absolute": ("from mgc_ros.folder.inner import number", "number"),
    "relative": ("from .folder.inner import number", "number"),
    "re-exported": ("from mgc_ros.folder import number", "number"),
    "submodule": ("from mgc_ros import (\n    inner,\n)", "inner.number"),
    "dotted": ("import mgc_ros.folder.inner", "mgc_ros.folder.inner.number"),
}


@pytest.mark.parametrize("form", IMPORTS)
def test_a_cached_kernel_is_used_until_a_helper_in_another_file_changes(tmp_path, form):
    package = tmp_path / "mgc_ros"
    (package / "folder").mkdir(parents=True)
    (package / "folder" / "__init__.py").write_text("from .inner import number")
    (package / "support").mkdir()
    shutil.copy(Path(jit.__file__), package / "support")
    (package / "__init__.py").touch()
    (package / "outer.py").write_text(KERNEL.format(*IMPORTS[form]))

    def answer_with(number):
        for folder in package, package / "folder":
            (folder / "inner.py").write_text(HELPER.format(number))
        script = (
            "import logging, sys; logging.basicConfig(level='INFO', stream=sys.stdout, format='%(message).9s');"
            "from mgc_ros.outer import answer; print(answer(), len(answer.stats.cache_hits))"
        )
        places = {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path, env=os.environ | places).split()

    assert answer_with(1) == [b"compiling", b"1", b"0"]
    assert answer_with(1) == [b"1", b"1"]
    assert answer_with(2) == [b"compiling", b"2", b"0"]


def test_freezing_leaves_the_callers_array_writable():
    array = np.zeros((4, 4), np.float32)
    assert np.shares_memory(view := jit.read_only(array, np.float32), array)
    assert array.flags.writeable and not view.flags.writeable
    assert jit.read_only(array[:, ::2], np.uint8).flags.c_contiguous


def test_progress_is_logged_while_kernels_compile():
    script = """
import logging, sys
from mgc_ros.support import compile_progress
logging.basicConfig(level="INFO", stream=sys.stdout, format="%(message)s")
compile_progress.REPORT_SECONDS = 0
compile_progress.log_once_begun()
assert "numba" not in sys.modules
import numba, mgc_ros.support.jit
for function in (lambda: 1, lambda: 2):
    function.__module__ = "mgc_ros"
    numba.njit(function)()
"""
    lines = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert lines[1:] == ["kernels compiled so far: 1", "kernels compiled so far: 2"]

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

TWO_KERNELS = """
from typing import NamedTuple
import numpy as np
from mgc_ros.support.jit import helper, kernel
class Pair(NamedTuple):
    rows: np.ndarray
    scale: float
@helper()
def doubled(values):
    return np.zeros(len(values)) + 2 * values
@kernel()
def first(pair, shape):
    return doubled(pair.rows[0]).sum() * pair.scale + shape[1]
@kernel()
def second(records, fail):
    if fail:
        raise ValueError("asked to")
    return records[0].size
"""
CALLS = """
import logging, sys
import numpy as np
from mgc_ros.support.compilation import first_run, kernel_list
from mgc_ros.support.jit import read_only
from mgc_ros.two import Pair, first, second
logging.basicConfig(level="INFO", stream=sys.stdout, format="%(message)s")
first_run.REPORT_SECONDS = 0
records = np.full(1, 7, [("size", "i4"), ("place", "f4", (3,))])
print(first(Pair(read_only(np.ones((2, 3)), np.float32), 0.5), (1, 2)), second(records, False))
try:
    second(records, True)
except ValueError as error:
    print(error)
print("compiled here:", sum(len(kernel.stats.cache_misses) for kernel in (first, second)))
kernel_list.write([kernel_list.Listed.of(kernel, *kernel.signatures) for kernel in (first, second)])
"""
ANSWERS = ["5.0 7", "asked to"]


def copy_support(package):
    """A package that has only what compiles kernels, and lists none."""
    shutil.copytree(Path(jit.__file__).parent, package / "support", ignore=shutil.ignore_patterns("__pycache__"))
    (package / "support" / "compilation" / "kernels.txt").write_text("")
    (package / "__init__.py").touch()


def output_of(script, folder, **variables):
    variables = os.environ | {"PYTHONPATH": str(folder), **variables}
    variables.pop("NUMBA_CACHE_LOCATOR_CLASSES", None)
    return subprocess.check_output([sys.executable, "-Bc", script], cwd=folder, env=variables, text=True).splitlines()


@pytest.mark.parametrize("form", IMPORTS)
def test_a_cached_kernel_is_used_until_a_helper_in_another_file_changes(tmp_path, form):
    package = tmp_path / "mgc_ros"
    (package / "folder").mkdir(parents=True)
    (package / "folder" / "__init__.py").write_text("from .inner import number")
    copy_support(package)
    (package / "outer.py").write_text(KERNEL.format(*IMPORTS[form]))

    def answer_with(number):
        for folder in package, package / "folder":
            (folder / "inner.py").write_text(HELPER.format(number))
        return output_of("from mgc_ros.outer import answer; print(answer(), len(answer.stats.cache_hits))", tmp_path)

    assert answer_with(1) == ["1 0"]
    assert answer_with(1) == ["1 1"]
    assert answer_with(2) == ["2 0"]


def test_with_no_writable_folder_for_the_cache_the_error_names_the_cure(tmp_path):
    copy_support(tmp_path / "mgc_ros")
    (tmp_path / "mgc_ros" / "two.py").write_text(TWO_KERNELS)
    (blocked := tmp_path / "mgc_ros" / "__pycache__").touch()  # not even root can make a folder in a file
    script = "try:\n    import mgc_ros.two\nexcept OSError as error:\n    print(error)"
    (said,) = output_of(script, tmp_path, NUMBA_CACHE_DIR="", XDG_CACHE_HOME=str(blocked))
    assert "set NUMBA_CACHE_DIR" in said
    assert output_of(script, tmp_path, NUMBA_CACHE_DIR="cache", XDG_CACHE_HOME=str(blocked)) == []


def test_freezing_leaves_the_callers_array_writable():
    array = np.zeros((4, 4), np.float32)
    assert np.shares_memory(view := jit.read_only(array, np.float32), array)
    assert array.flags.writeable and not view.flags.writeable
    assert jit.read_only(array[:, ::2], np.uint8).flags.c_contiguous


def test_the_shipped_list_has_the_kernels_that_a_default_run_calls():
    script = Path(__file__).parents[1] / "helpers" / "list_kernels.py"
    result = subprocess.run([sys.executable, script, "--check"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_listed_kernels_are_compiled_by_the_workers_with_progress_and_give_the_same_answers(tmp_path):
    copy_support(tmp_path / "mgc_ros")
    (tmp_path / "mgc_ros" / "two.py").write_text(TWO_KERNELS)
    assert output_of(CALLS, tmp_path, NUMBA_CACHE_DIR="unlisted") == [*ANSWERS, "compiled here: 2"]

    progress = ["compiling 2 kernels; later runs start at once", "compiled 1 of 2 kernels", "compiled 2 of 2 kernels"]
    assert output_of(CALLS, tmp_path, NUMBA_CACHE_DIR="listed") == [*progress, *ANSWERS, "compiled here: 0"]
    assert output_of(CALLS, tmp_path, NUMBA_CACHE_DIR="listed") == [*ANSWERS, "compiled here: 0"]

    listed = tmp_path / "mgc_ros" / "support" / "compilation" / "kernels.txt"
    listed.write_text(listed.read_text().replace("two:Pair", "two:Gone"))
    assert output_of(CALLS, tmp_path, NUMBA_CACHE_DIR="outdated") == [*progress, *ANSWERS, "compiled here: 1"]

    listed.write_text(listed.read_text().splitlines()[1])
    progress = ["compiling 1 kernel; later runs start at once", "compiled 1 of 1 kernel"]
    assert output_of(CALLS, tmp_path, NUMBA_CACHE_DIR="one") == [*progress, *ANSWERS, "compiled here: 1"]

"""Find the kernels that a run with default settings calls, and write their list. With --check, only compare it."""

import contextlib
import io
import sys
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
from numba.core.dispatcher import Dispatcher

from mgc_ros.cli.main import main
from mgc_ros.records.warm_up_scene import warm_up_frame
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.sources.bag_writer import write_frames
from mgc_ros.sources.decoding.depth import metres
from mgc_ros.sources.simulator import scenarios
from mgc_ros.support.compilation import kernel_list

FRAMES, STRIDE = 300, 6  # of the demo, in which things turn, come and go


def run_demo_scene():
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        write_frames(f"{folder}/bag", (shot.frame for shot in islice(scenarios.demo(0, FRAMES), 0, None, STRIDE)))
        assert main(["run", f"{folder}/bag", "--out", f"{folder}/out"]) == 0


def run_what_the_demo_lacks():
    """A bin, and depth in millimetres."""
    Segmenter().segment(warm_up_frame())
    metres(np.ones((1, 1), np.uint16))


def size_in_cache(kernel):
    files = Path(kernel.stats.cache_path).glob(f"*.{kernel.py_func.__qualname__}-*.nbc")
    return max(file.stat().st_size for file in files)


def called_kernels():
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("mgc_ros")]
    kernels = {item for module in modules for item in vars(module).values() if isinstance(item, Dispatcher)}
    called = sorted((kernel for kernel in kernels if kernel.signatures), key=size_in_cache, reverse=True)
    return [kernel_list.Listed.of(kernel, signature) for kernel in called for signature in kernel.signatures]


if __name__ == "__main__":
    run_demo_scene()
    run_what_the_demo_lacks()
    called, listed = called_kernels(), kernel_list.read()
    if "--check" not in sys.argv:
        kernel_list.write(called)
    elif changed := {kernel.function for kernel in called + listed if (kernel in called) != (kernel in listed)}:
        sys.exit(f"run `make kernels`, since these have changed: {', '.join(sorted(changed))}")

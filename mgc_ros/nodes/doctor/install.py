"""Checks the Python libraries and the colcon workspace, and compiles the kernels ahead of the first launch."""

import shutil
import subprocess
import sys
import tempfile
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from mgc_ros.errors import InputError
from mgc_ros.nodes.ros.availability import INSTALL_ADVICE, LIBRARIES, has_ros_package

DEMO_FRAMES = 40  # enough for every stage to run, reclustering too


def check_libraries() -> None:
    for name in LIBRARIES:
        try:
            import_module(name)
        except Exception as error:  # beside a system package that is too old, an import can fail in any way
            raise InputError(f"{name} does not load ({type(error).__name__}: {error}); {INSTALL_ADVICE}") from error


def check_workspace() -> None:
    """Check what `ros2 launch mgc_ros` needs beyond what `mgc live` does."""
    if not has_ros_package("mgc_ros"):
        raise InputError(
            "ROS does not know mgc_ros; in your workspace, run: "
            "colcon build --packages-select mgc_ros && source install/setup.bash"
        )
    if missing := [name for name in ("launch_ros", "tf2_ros") if not find_spec(name)]:
        raise InputError(
            f"{missing[0]} is missing; in your workspace, run: rosdep install --from-paths src --ignore-src"
        )
    python = shutil.which("python3")
    if not python or Path(python).parent.resolve() != Path(sys.executable).parent.resolve():
        raise InputError(f"the nodes would run on {python}, not on this Python; run: source {sys.prefix}/bin/activate")


def compile_ahead() -> None:
    """Run the demo, which compiles the kernels and shows that messages pass between the nodes."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "mgc_ros", "demo", "--frames", str(DEMO_FRAMES), "--out", folder]
        done = subprocess.run(command, stdout=subprocess.DEVNULL)  # its progress and errors go to standard error
    if done.returncode:
        raise InputError("the nodes do not run, for the reason above; `mgc demo` tries them again")

"""Runs the nodes as child processes without `ros2 launch`, for the demo, the tests and the benchmarks."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from mgc_ros.errors import InputError
from mgc_ros.nodes.process.parent import child_environment
from mgc_ros.nodes.settings import NAMESPACE, PARAMETERS

KILL_AFTER_SECONDS = 20.0  # from asking a node to end until it is killed


def ros_arguments(parameters: Mapping[str, object], namespace: str) -> list[str]:
    arguments = ["--ros-args", "-r", f"__ns:={namespace}"]
    for name, value in parameters.items():
        value = list(value) if isinstance(value, tuple) else value
        # ROS reads the value as YAML, in which single quotes keep any text as it is.
        text = "'" + str(value).replace("'", "''") + "'" if isinstance(value, str | Path) else str(value)
        arguments += ["-p", f"{name}:={text}"]
    return arguments


class ProcessGroup:
    """Runs the nodes in `names` for the length of a `with` block, each logging to a file in `folder`.

    Every node gets all of `parameters`. `prefix` is put before each node's command line.
    """

    def __init__(
        self,
        folder: Path,
        parameters: Mapping[str, object],
        namespace: str = NAMESPACE,
        names: Iterable[str] = PARAMETERS,
        prefix: Sequence[str] = (),
    ) -> None:
        self._folder, self._names, self._prefix = folder, list(names), prefix
        self._arguments = ros_arguments(parameters, namespace)
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str) -> None:
        with (self._folder / f"{name}.log").open("ab") as log:
            command = [*self._prefix, sys.executable, "-m", f"mgc_ros.nodes.{name}", *self._arguments]
            self.processes[name] = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=os.environ | child_environment()
            )

    def log(self, name: str) -> str:
        return (self._folder / f"{name}.log").read_text(errors="replace")

    def check(self) -> None:
        """Raise `InputError` if a node has ended."""
        for name, process in self.processes.items():
            if process.poll() is not None:
                last_line = "".join(self.log(name).strip().splitlines()[-1:])
                raise InputError(f"the {name} node ended with status {process.returncode}: {last_line}")

    def __enter__(self) -> "ProcessGroup":
        for name in self._names:
            self.start(name)
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes.values():
            process.send_signal(signal.SIGINT)
        for process in self.processes.values():
            try:
                process.wait(KILL_AFTER_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

"""The four nodes as child processes, where there is no `ros2 launch` to start them."""

import signal
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from mgc_ros.errors import InputError
from mgc_ros.nodes.settings import NAMESPACE, PARAMETERS

GRACE = 20.0  # seconds from asking a node to end until it is killed


def ros_arguments(parameters: Mapping[str, object], namespace: str) -> list[str]:
    arguments = ["--ros-args", "-r", f"__ns:={namespace}"]
    for name, value in parameters.items():
        # ROS reads the value as YAML, in which single quotes keep any text as it is.
        text = "'" + str(value).replace("'", "''") + "'" if isinstance(value, str | Path) else str(value)
        arguments += ["-p", f"{name}:={text}"]
    return arguments


class ProcessGroup:
    """Each node's log goes to a file in `folder`. `parameters` go to every node; `prefix` is put before the command."""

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
            self.processes[name] = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def log(self, name: str) -> str:
        return (self._folder / f"{name}.log").read_text(errors="replace")

    def check(self) -> None:
        for name, process in self.processes.items():
            if process.poll() is not None:
                last_words = "".join(self.log(name).strip().splitlines()[-1:])
                raise InputError(f"the {name} node ended with status {process.returncode}: {last_words}")

    def __enter__(self) -> "ProcessGroup":
        for name in self._names:
            self.start(name)
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes.values():
            process.send_signal(signal.SIGINT)
        for process in self.processes.values():
            try:
                process.wait(GRACE)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

"""This version and the last release, and how to run a program on either."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.cache import CACHE, cached_path
from benchmarks.common import ROOT

RELEASE, RELEASE_COMMIT = "0.2.0", "7a8d372"


@dataclass(frozen=True)
class Version:
    name: str
    folder: Path
    memories: str  # its own module for made-up memories, since the versions store them differently
    kernels: Path | None = None  # Numba's cache, if not the usual one

    def with_kernels_in(self, folder: Path) -> "Version":
        return replace(self, kernels=folder)

    def prefix(self) -> list[str]:
        """What goes before a Python command line, for it to import this version."""
        paths = os.pathsep.join(filter(None, [str(self.folder), os.environ.get("PYTHONPATH")]))
        cache = ["-u", "NUMBA_CACHE_LOCATOR_CLASSES", f"NUMBA_CACHE_DIR={self.kernels}"] if self.kernels else []
        return ["env", "-C", str(self.folder), *cache, f"PYTHONPATH={paths}"]

    def mgc(self, *words: object) -> list[str]:
        return [*self.prefix(), sys.executable, "-m", "mgc_ros", *map(str, words)]

    def probe(self, job: str, *arguments: object) -> Any:
        """Call a function of probes.py, in a new process. Paths arrive as text."""
        script, encoded = Path(__file__).with_name("probes.py"), json.dumps(arguments, default=str)
        output = subprocess.check_output([*self.prefix(), sys.executable, script, job, encoded])
        return json.loads(output.splitlines()[-1])

    def memory(self, views: int, folder: Path) -> Path:
        """A fresh copy of a memory of made-up classes, in `folder`."""
        name, fill = f"memory_{self.name}_{views}.db", partial(self.probe, "fill", self.memories, views)
        if self.name == RELEASE:  # it never changes
            full = cached_path(name, fill)
        elif not (full := folder / name).exists():
            fill(full)
        with Path(shutil.copy(full, copy := folder / "memory.db")).open() as file:
            os.fsync(file)  # or the first timed commit would write all of it to the disk
        return copy


def check_out(folder: Path) -> None:
    folder.mkdir()
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE_COMMIT])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)


def versions() -> tuple[Version, Version]:
    """The present one, and the release."""
    release = Version(RELEASE, cached_path(RELEASE, check_out), "benchmarks.memory_load", CACHE / f"kernels_{RELEASE}")
    return Version("Now", ROOT, "benchmarks.inputs.memories"), release


def verdict(met: bool) -> str:
    return "Yes" if met else "**No**"

"""Run every benchmark, or the named ones: python -m benchmarks [NAME …]. Each gets a process of its own."""

import os
import platform
import subprocess
import sys
from pathlib import Path

from benchmarks.common import DATA

NAMES = (
    *("segmentation", "sources", "features", "clustering", "kinds", "tracking", "views", "detector", "fern_paper"),
    *("supports", "robot", "map", "picking", "large_camera", "many_rows"),
    *("identity", "memory", "importing", "pipeline", "commands", "live", "live_width", "teaching"),
)

if not DATA.is_dir():
    sys.exit(f"no evaluation data in {DATA}: set MGC_DATA")
cpu = next(
    (line for line in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in line), platform.machine()
)
print(f"{cpu.split(': ')[-1]}, {os.cpu_count()} cores, Python {platform.python_version()}", flush=True)
failed = [name for name in sys.argv[1:] or NAMES if subprocess.call([sys.executable, "-m", f"benchmarks.{name}"])]
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)

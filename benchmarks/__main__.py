"""Run benchmarks, and rewrite their sections of docs/results.md."""

import argparse
import os
import subprocess
import sys
from functools import partial

from benchmarks.common import DATA, QUICK_VARIABLE, timed
from benchmarks.page import SECTIONS

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"all, unless some of: {', '.join(SECTIONS)}")
parser.add_argument("--quick", action="store_true", help="only try them on a little input, and leave the page as it is")
options = parser.parse_args()
if unknown := [name for name in options.names if name not in SECTIONS]:
    parser.error(f"no benchmark is called {', '.join(unknown)}; there are {', '.join(SECTIONS)}")
if not DATA.is_dir():
    sys.exit(f"no evaluation data in {DATA}: set MGC_DATA")

failed = []
for name in options.names or SECTIONS:
    environment = os.environ | {QUICK_VARIABLE: "1" if options.quick else ""}
    if SECTIONS[name].timed:  # with the libraries' own thread counts, as users have them
        environment = {key: value for key, value in environment.items() if not key.endswith("_NUM_THREADS")}
    status, seconds = timed(partial(subprocess.call, [sys.executable, "-m", "benchmarks.run", name], env=environment))
    print(f"{name}: {'failed' if status else 'done'} after {seconds:.0f} s", flush=True)
    failed += [name] * bool(status)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)

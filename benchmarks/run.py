"""Run one benchmark, in a process of its own, so that none leaves its weights or threads to the next."""

import sys
from importlib import import_module

from benchmarks import page
from benchmarks.common import QUICK, ROOT

if __name__ == "__main__":
    name, parts = sys.argv[1], []
    for part in import_module(f"benchmarks.{page.SECTIONS[name].folder}.{name}").measure():
        print(f"\n{page.markdown_of(part)}", flush=True)
        parts.append(part)
    if not QUICK:
        page.rewrite(ROOT / "docs" / "results.md", name, parts)

"""What the benchmarks and the fitting scripts keep between runs, in the folder that MGC_FITTING_CACHE names.

Empty it after a change to the simulator, the signature or the same-object model's cues.
"""

import os
import pickle
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from benchmarks.common import ROOT

Result = TypeVar("Result")
CACHE = Path(os.environ.get("MGC_FITTING_CACHE", ROOT / ".cache")).absolute()


def cached_path(name: str, make: Callable[[Path], object]) -> Path:
    """A file or folder, which `make` creates at the path that it is given. It appears whole or not at all."""
    if not (path := CACHE / name).exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            make(draft := Path(scratch, name))
            if not path.exists():  # a run beside this one may have been quicker
                draft.rename(path)
    return path


def cached(key: str, make: Callable[[], Result]) -> Result:
    return pickle.loads(cached_path(f"{key}.pickle", lambda path: path.write_bytes(pickle.dumps(make()))).read_bytes())


def left_out_key(shipped: Path) -> str:
    """The key of the fits that each leave a set out. They hold for as long as the weights in `shipped` do."""
    return f"left_out_{shipped.parent.name}_{zlib.crc32(shipped.read_bytes()):08x}"

import subprocess
import sys

PROGRAM = """
import sys
import numpy as np
from numba import njit
from mgc_ros.support.compilation.loading import load_lightly

load_lightly()

@njit(cache=True)
def total(values):
    return np.sort(values)[1:].sum()

print(total(np.array([3, 1, 2])), len(total.stats.cache_hits), "numba.np.arraymath" in sys.modules)
print(njit(lambda values: 2 * total(values) + np.median(values))(np.array([3, 1, 2])))
"""


def test_a_cached_kernel_loads_without_the_compiler_and_others_can_still_be_compiled_on_it(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    first, second = (subprocess.check_output([sys.executable, program], text=True).split() for _ in range(2))
    assert first == ["5", "0", "True", "12.0"]
    assert second == ["5", "1", "False", "12.0"]

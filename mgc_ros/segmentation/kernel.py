"""How this stage's loops are compiled.

Numba's cache notices only changes to a kernel's own file. After editing a helper or a constant that another file uses,
delete this folder's `__pycache__`.
"""

from typing import Any

from numba import njit
from numba.extending import register_jitable

OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}

strict_kernel = njit(cache=True, nogil=True, **OPTIONS)  # for depth as it came, which may hold NaN
# All other loops see finite depth, so they may reorder sums and use the processor's vector units.
kernel = njit(cache=True, nogil=True, fastmath=True, **OPTIONS)
# Only kernels call a helper. It needs no entry from Python and no cache of its own, which shortens the first run.
helper = register_jitable(fastmath=True, **OPTIONS)

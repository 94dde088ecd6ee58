"""The Numba decorators of this stage: those of `support/jit.py` with their options chosen, so used without brackets.

A frame passes through a few long kernels, since each return to Python competes with other threads for the interpreter.
A frame's depth is finite, so all loops may reorder sums and use the processor's vector units (fastmath).
"""

from mgc_ros.support.jit import helper, kernel

fastmath_kernel = kernel(fastmath=True)  # called from Python
in_place_kernel = kernel(fastmath=True, _nrt=False)  # the same; allocates nothing, so counts no references
allocating_helper = helper(fastmath=True)  # called from kernels, and may allocate arrays
fastmath_helper = helper(fastmath=True, _nrt=False)  # called from kernels; allocates nothing, so counts no references
inlined_helper = helper(fastmath=True, _nrt=False, forceinline=True)  # the same, for the body of a pixel loop

"""How this stage's loops are compiled.

A frame passes through a few long kernels, since each return to Python competes with other threads for the interpreter.
A frame's depth is finite, so all loops may reorder sums and use the processor's vector units.
"""

from mgc_ros.support.jit import helper as any_helper
from mgc_ros.support.jit import kernel as any_kernel

kernel = any_kernel(fastmath=True)
step = any_helper(fastmath=True)  # a part of a kernel, which may make arrays
helper = any_helper(fastmath=True, _nrt=False)  # makes none, and so is spared counting references to those it is given

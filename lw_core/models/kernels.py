"""How G_M's loops are compiled."""

from typing import Any

import numba
from numba.extending import register_jitable

Record = Any
"""One element of a structured array. In a kernel its fields are attributes too."""

kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
"""For a function that Python calls."""
inner = register_jitable(_nrt=False, error_model="numpy")
"""For one that only kernels call, and that makes no array. Counting references would cost more than its work."""

"""Compiling the package's kernels."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit` that releases the GIL, and keeps its machine code on disk if there is anywhere to write it.

    Assigning one array to a slice of another, or sorting, adds seconds to the first run's compiling. A loop does not.
    """

    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(function, cache=True, nogil=True, **options)
        except RuntimeError:  # a read-only install with no writable home
            return numba.njit(function, nogil=True, **options)

    return compiled

"""Arrays with one element for each row of the node table."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Ints = NDArray[np.int64]

_Scalar = TypeVar("_Scalar", bound=np.generic)


def frozen(array: NDArray[_Scalar]) -> NDArray[_Scalar]:
    """Cached arrays are shared, so an in-place `&=` on one must fail loudly."""
    array.flags.writeable = False
    return array

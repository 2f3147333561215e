"""Names for the array types that modules exchange."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A dense array or a SciPy CSR array, of shape (rows, columns). SciPy ships no types.
Matrix: TypeAlias = Any

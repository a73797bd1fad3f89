from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

_Packed = TypeVar("_Packed", bytes, bytearray)

__version__: str

def copy_into(
    source: object,
    out: object,
    *,
    cast: Literal["checked", "saturate", "round"] = "checked",
    scale: object = None,
    offset: object = None,
    missing: complex | None = None,
    pad: complex | None = None,
    indices: object = None,
    require_finite: bool = False,
    preserve_on_error: bool = True,
) -> None: ...
def asarray(
    source: object,
    dtype: DTypeLike | None = None,
    *,
    order: Literal["C", "F", "K"] | None = "C",
    cast: Literal["checked", "saturate", "round"] = "checked",
    scale: object = None,
    offset: object = None,
    missing: complex | None = None,
    pad: complex | None = None,
    indices: object = None,
    require_finite: bool = False,
) -> NDArray[Any]: ...
def pack_strings(strings: object, /) -> NDArray[np.uint8]: ...
def unpack_strings(
    data: object, shape: SupportsIndex | Sequence[SupportsIndex] | None = None
) -> NDArray[np.object_]: ...
def pack_like_triton(strings: object, result: type[_Packed], /) -> _Packed: ...
def limit_cpu_level(level: int, /) -> int: ...

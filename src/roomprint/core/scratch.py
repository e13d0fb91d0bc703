"""Working memory for kernels, which allocate none themselves."""

import math
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

Method = TypeVar("Method", bound=Callable[..., Any])

_CACHE_LINE = 64  # bytes


def zeros(*shape: int) -> NDArray[np.float32]:
    """Beginning on a cache line, since a vector that straddles two takes twice as long to load."""
    size = math.prod(shape) * 4
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][:size].view(np.float32).reshape(shape)


def aligned(array: NDArray[Any]) -> NDArray[Any]:
    if array.ctypes.data % _CACHE_LINE == 0:
        return array
    copy = zeros(*array.shape)
    copy[:] = array
    return copy


def per_thread(method: Method) -> Method:
    """Cache a method's results, for each thread apart. They go with their owner, but are not pickled with it."""

    class Caches(threading.local):
        def __init__(self) -> None:
            self.of_owner: WeakKeyDictionary[Any, dict[Any, Any]] = WeakKeyDictionary()

    caches = Caches()

    @wraps(method)
    def cached(owner: Any, *arguments: Any) -> Any:
        try:
            return caches.of_owner[owner][arguments]
        except KeyError:
            return caches.of_owner.setdefault(owner, {}).setdefault(arguments, method(owner, *arguments))

    return cast(Method, cached)

"""The one way in which kernels are compiled."""

import ast
from collections.abc import Callable
from functools import cache
from hashlib import blake2b
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from numba.extending import is_jitted, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorise, but NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
# Inlining gives each caller its own copy. A shared one would round differently when fresh than from the cache.
_OPTIONS = {"forceinline": True, "fastmath": _FAST_MATH, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile with Numba on first use, cached on disk, and run without the interpreter lock."""
    # Numba names a cache after its function, and would miss an edit to a kernel or a constant in another file.
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename))
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError as error:  # neither the package's folder nor the home folder can be written
        raise PermissionError("Compiled code cannot be cached. Set NUMBA_CACHE_DIR to a writable folder") from error


def subroutine(function: Function) -> Function:
    """Compile only as a part of the kernels that call it, which is quicker. Called from Python, it stays Python."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def is_cached(module: ModuleType) -> bool:
    """Whether the module's kernels, as their source is now, have been compiled on this computer."""
    kernels = [value for value in vars(module).values() if is_jitted(value)]
    return all(any(Path(k.stats.cache_path).glob(f"*.{k.py_func.__qualname__}-*.nbi")) for k in kernels)


@cache
def _digest(file: Path) -> str:
    """Of a module's source, and that of each module of its package that it imports, and so on."""
    source = file.read_bytes()
    for parts in _imported(source):
        for root in [folder for folder in file.parents if folder.name == parts[0]][:1]:
            if (module := root.joinpath(*parts[1:]).with_suffix(".py")).is_file():
                source += _digest(module).encode()
    return blake2b(source, digest_size=6).hexdigest()


def _imported(source: bytes) -> list[list[str]]:
    """The parts of each dotted name that the source's own imports may mean as a module."""
    names = []
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            names += [statement.module, *(f"{statement.module}.{alias.name}" for alias in statement.names)]
    return [name.split(".") for name in names]

"""Late imports, which keep start-up short."""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any


def resolve(reference: str) -> Any:
    """Import and return what "module:name" refers to."""
    module, name = reference.split(":")
    return getattr(import_module(module), name)


def exports(package: str, **modules: str) -> tuple[list[str], Callable[[str], Any], Callable[[], list[str]]]:
    """Return `__all__`, `__getattr__` and `__dir__` for a package whose names are imported on first use."""

    def get(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        try:
            value = resolve(f"{package}.{modules[name]}:{name}")
        except ModuleNotFoundError as error:  # a missing extra must not break `help` or `import *`
            return partial(_raise, error)
        setattr(sys.modules[package], name, value)
        return value

    return sorted(modules), get, lambda: sorted(modules)


def _raise(error: Exception, /, *_: Any, **__: Any) -> None:
    raise error

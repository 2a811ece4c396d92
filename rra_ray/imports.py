"""Loading large libraries sooner."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module


@contextmanager
def importing() -> Iterator[None]:
    """The garbage collector would take a quarter of the time of an import, and free nothing."""
    if not gc.isenabled():  # An outer block, perhaps in another thread, will enable it.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def load(*modules: str) -> None:
    with importing():
        for module in modules:
            import_module(module)

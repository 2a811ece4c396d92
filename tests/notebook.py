"""A stand-in for a kernel, which keeps its cells where IPython does."""

import linecache
import sys
from types import ModuleType
from uuid import uuid4


def new_kernel(monkeypatch):
    """Returns a function that runs cells and gives the notebook's variables."""
    monkeypatch.setitem(sys.modules, "__main__", main := ModuleType("__main__"))
    main._ih = []

    def run(*cells):
        for cell in cells:
            main._ih.append(cell)
            file = f"/cells/{uuid4().hex}.py"
            linecache.cache[file] = (len(cell), None, cell.splitlines(keepends=True), file)
            exec(compile(cell, file, "exec"), vars(main))
        return main

    return run

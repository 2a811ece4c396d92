"""A class from a notebook or a script, as the text of a module that stands alone.

Pickling would carry along whatever the class refers to, patient data included, and gives other
bytes in each kernel. This takes only code that the user typed, and single numbers.
"""

import ast
import inspect
import linecache
import symtable
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from graphlib import TopologicalSorter
from numbers import Integral, Real
from types import FunctionType, ModuleType
from typing import Any

from rra_ray.errors import UserError

Scope = Mapping[str, Any]
Definition = ast.ClassDef | ast.FunctionDef | ast.Lambda
_LITERALS = (str, bytes, tuple, list, dict)


def import_path(value: Any, alias: str = "") -> str | None:
    """The shortest `module:name` under which another process finds it."""
    home = getattr(value, "__module__", None) or type(value).__module__
    if home == "__main__" or not getattr(sys.modules.get(home), "__spec__", None):
        return None
    name = getattr(value, "__name__", alias)
    parts = home.split(".")
    for module in (".".join(parts[:end]) for end in range(1, len(parts) + 1)):
        if getattr(sys.modules.get(module), "__dict__", {}).get(name) is value:
            return f"{module}:{name}"
    # Its module has been reloaded since.
    top_level = getattr(value, "__qualname__", None) == name and hasattr(sys.modules[home], name)
    return f"{home}:{name}" if top_level else None


class Extract:
    """A definition with the helpers, imports and constants that it uses, from whichever cell."""

    def __init__(self, root: Any) -> None:
        self._root = root.__name__
        self._values: dict[str, Any] = {}
        self._imports: set[str] = set()
        self._code: dict[str, str] = {}
        self._needs: dict[str, set[str]] = {}
        self._add(self._root, root, {})

    @property
    def source(self) -> str:
        """Without comments, and in an order that does not depend on that of the cells."""
        names = sorted(self._code, key=lambda name: (inspect.isclass(self._values[name]), name))
        needs = {name: sorted(self._needs[name] & self._code.keys() - {name}) for name in names}
        header = "\n".join(["from __future__ import annotations", *sorted(self._imports)])
        order = TopologicalSorter(needs).static_order()
        return "\n\n\n".join([header, *(self._code[name] for name in order)]) + "\n"

    def check(self, module: ModuleType) -> None:
        """Text misses what was done to a class afterwards, or what a default was at the time."""
        for name in self._code:
            ours, theirs = _shape(self._values[name]), _shape(getattr(module, name))
            for part in sorted(ours.keys() | theirs.keys()):
                if ours.get(part) != theirs.get(part):
                    raise UserError(
                        f"{name}.{part} is not what the definition of {name} gives now, and only "
                        "definitions are sent to the workers. Run its cell again, or pass the "
                        "value in model.options."
                    )

    def _add(self, name: str, value: Any, scope: Scope) -> None:
        if name in self._values:
            if self._values[name] is not value:
                raise UserError(
                    f"{self._root} uses two different things named {name}. If you have edited "
                    "one, run the cells that use it again."
                )
            return
        self._values[name], self._needs[name] = value, set()
        if isinstance(value, ModuleType):
            self._imports.add(f"import {value.__name__}{_alias(value.__name__, name)}")
        elif path := import_path(value, name):
            module, _, own = path.partition(":")
            self._imports.add(f"from {module} import {own}{_alias(own, name)}")
        elif inspect.isclass(value) or inspect.isfunction(inspect.unwrap(value)):
            self._define(name, value)
        else:
            self._code[name] = f"{name} = {self._constant(name, value, scope)}"

    def _define(self, name: str, value: Any) -> None:
        if value.__name__ not in (name, "<lambda>"):
            self._add(value.__name__, value, {})
            self._code[name], self._needs[name] = f"{name} = {value.__name__}", {value.__name__}
            return
        node, scope = _find(value)
        if inspect.unwrap(value) is not value and not getattr(node, "decorator_list", None):
            raise UserError(f"{name} was wrapped after it was defined; use a decorator instead.")
        code = ast.unparse(node)
        self._code[name] = code = f"{name} = {code}" if isinstance(node, ast.Lambda) else code
        table = symtable.symtable(code, name, "exec")
        self._needs[name] = set(_globals(table, at_once=True))
        bases = {base.__name__: base for base in getattr(value, "__bases__", ())}
        for used in sorted(set(_globals(table))):
            if used in bases and used != name:
                self._add(used, bases[used], scope)
            elif used in scope and not used.startswith("__"):
                self._add(used, scope[used], scope)
        # `import a.b` leaves only `a` in the notebook.
        for chain in (own for own in ast.walk(node) if isinstance(own, ast.Attribute)):
            first, _, rest = ast.unparse(chain).partition(".")
            package = self._values.get(first)
            if isinstance(package, ModuleType):
                inner = f"{package.__name__}.{rest}"
                if inner in sys.modules:
                    self._imports.add(f"import {inner}" + " as _" * (first != package.__name__))

    def _constant(self, name: str, value: Any, scope: Scope) -> str:
        if value is None or isinstance(value, bool):
            return repr(value)
        if isinstance(value, Real):
            return repr(int(value)) if isinstance(value, Integral) else f"float('{float(value)}')"
        if type(value).__module__ == "torch" and type(value).__name__ in ("dtype", "device"):
            self._imports.add("import torch")
            return f"torch.{value!r}".replace("torch.torch.", "torch.")
        if type(value) in _LITERALS and repr(value) in _typed_values(name, scope):
            return repr(value)
        raise UserError(
            f"{self._root} uses {name} (of type {type(value).__name__}) from outside itself. That "
            "could carry patient data into the study and to the workers, so only code, single "
            f"numbers and values typed out in full are sent. Build {name} inside the class, take "
            "sizes from `layout`, or pass it in model.options."
        )


def _alias(own: str, name: str) -> str:
    return f" as {name}" * (own != name)


def _globals(table: symtable.SymbolTable, *, at_once: bool = False) -> Iterator[str]:
    """The outer names that it reads: all, or those read while it is being defined."""
    yield from (s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced())
    for child in table.get_children():
        if not at_once or isinstance(child, symtable.Class):
            yield from _globals(child, at_once=at_once)


def _functions(value: Any) -> list[FunctionType]:
    """A function itself, or those that a class's body defines."""
    if not inspect.isclass(value):
        return [inspect.unwrap(value)]
    members = (getattr(own, "fget", own) for own in vars(value).values())
    found = filter(inspect.isfunction, (inspect.unwrap(own) for own in members))
    return [own for own in found if own.__code__.co_qualname.startswith(f"{value.__qualname__}.")]


def _find(value: Any) -> tuple[Definition, Scope]:
    """Its definition, and the variables that this sees."""
    functions = _functions(value)
    scope = dict(functions[0].__globals__ if functions else vars(sys.modules[value.__module__]))
    for function in functions:
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            with suppress(ValueError):  # Not assigned yet.
                scope[name] = cell.cell_contents
    code = functions[0].__code__ if functions else None
    # Only code knows its cell. A class without methods is taken from the last cell to define it.
    for tree in _trees([_text(code.co_filename)] if code else _cells(scope)):
        found = [
            node
            for node in ast.walk(tree)
            if isinstance(node, Definition)
            and getattr(node, "name", "<lambda>") == value.__name__
            and (not code or code.co_firstlineno in _lines(node))
        ]
        if len(found) == 1:
            return found[0], scope
    raise UserError(
        f"The source of {value.__name__} cannot be found. Define it in a file, or in a notebook "
        "cell without %% magic; a plain Python prompt keeps no source."
    )


def _lines(node: Definition) -> range:
    first = min(own.lineno for own in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or first) + 1)


def _text(file: str) -> str:
    return "".join(linecache.getlines(file))


def _cells(scope: Scope) -> list[str]:
    """What was typed, the latest first."""
    return [*reversed(scope.get("_ih", ())), _text(scope.get("__file__", ""))]


def _trees(texts: list[str]) -> Iterator[ast.Module]:
    for text in texts:
        with suppress(SyntaxError, ValueError):
            yield ast.parse(text)


def _typed_values(name: str, scope: Scope) -> Iterator[str]:
    """Each literal that was assigned to the name, which is as much the user's code as a class."""
    for node in (node for tree in _trees(_cells(scope)) for node in ast.walk(tree)):
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                both = (getattr(side, "elts", ()) for side in (target, node.value))
                for left, right in [(target, node.value), *zip(*both, strict=False)]:
                    with suppress(ValueError, TypeError):
                        if getattr(left, "id", None) == name:
                            yield repr(ast.literal_eval(right))


def _shape(value: Any) -> dict[str, object]:
    """By name, what can be compared between a definition's object and its copy."""
    if inspect.isclass(value):
        members = vars(value).items()
        return {k: _plain(v) for k, v in members if inspect.isfunction(v) or k[:2] != "__"}
    return {"defaults": _plain(value)} if inspect.isfunction(value) else {}


def _plain(value: Any) -> object:
    if inspect.isfunction(value):
        return value.__name__, _plain([value.__defaults__, value.__kwdefaults__])
    if isinstance(value, dict | list | tuple):
        return [_plain(own) for own in (value.items() if isinstance(value, dict) else value)]
    if isinstance(value, Real):
        return repr(float(value))
    return value if isinstance(value, str) else getattr(value, "__name__", type(value).__name__)

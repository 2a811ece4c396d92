"""What makes a result show as tables, in Jupyter or when printed."""

from importlib import import_module


class Shown:
    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """Gives the text too: a notebook would otherwise store a `repr` that lists stays."""
        # By name, since the views are built on all the packages whose results they show.
        bundle: dict[str, str] = import_module("rra_ray.commands.views").bundle(self)
        return bundle

    def __str__(self) -> str:
        return self._repr_mimebundle_()["text/plain"]

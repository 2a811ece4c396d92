"""The search spaces and cluster files that come with the package, and copies of them."""

from pathlib import Path

from rra_ray.errors import UserError

_PACKAGE = Path(__file__).parents[1]
_IN_WHEEL = _PACKAGE / "bundled"
# A wheel holds the top of the checkout inside the package.
_TOP = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parent


def bundled_spaces() -> dict[str, Path]:
    return {file.stem: file for file in sorted((_TOP / "search_spaces").glob("*.yaml"))}


def copy_bundled(folder: str | Path, *, cluster: bool = False) -> tuple[int, list[Path]]:
    """Copy the search spaces into `folder`, leaving every existing file as it is.

    `cluster` adds the cluster files, and the source that they install on each node. Returns how
    many files were written, and those that were there already and differ.
    """
    folder = Path(folder).expanduser()
    files = _files(_TOP, "search_spaces")
    if cluster:
        code = _files(_PACKAGE.parent, _PACKAGE.name) | _files(_TOP, "pyproject.toml")
        if other := _differing(code, folder):
            raise UserError(
                f"{other[0]} is not that of the installed rra-ray, so nodes would get other code. "
                "Copy into a new folder, or move it away."
            )
        files |= code | _files(_TOP, "cluster", "README.md", "LICENSE")
    missing = {folder / name: file for name, file in files.items() if not (folder / name).exists()}
    for copy, file in missing.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        with copy.open("xb") as output:
            output.write(file.read_bytes())
    return len(missing), _differing(files, folder)


def _files(root: Path, *names: str) -> dict[Path, Path]:
    """The named files and those in the named folders, by their path from `root`."""
    found = (file for name in names for file in (root / name, *sorted((root / name).rglob("*"))))
    return {
        file.relative_to(root): file
        for file in found
        if file.is_file() and file.suffix != ".pyc"
        if root == _IN_WHEEL or not file.is_relative_to(_IN_WHEEL)
    }


def _differing(files: dict[Path, Path], folder: Path) -> list[Path]:
    return [
        copy
        for name, file in files.items()
        if (copy := folder / name).exists() and copy.read_bytes() != file.read_bytes()
    ]

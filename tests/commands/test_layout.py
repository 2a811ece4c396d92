import re
from pathlib import Path

import rra_ray
from rra_ray.study.layout import Layout

SOURCE = Path(rra_ray.__file__).parent
ENTRIES = [own.name for own in vars(Layout).values() if type(own).__name__ == "_Entry"]


def test_only_the_layout_spells_a_studys_file_names():
    # A dataset has a manifest of its own.
    names = "|".join(re.escape(name) for name in ENTRIES if "." in name and name != "manifest.json")
    spelt = re.compile(rf"""study(\.path)? / |/ ["']({names}|run\.json|record\.json)["']""")
    files = [file.name for file in SOURCE.rglob("*.py") if spelt.search(file.read_text())]
    assert not files


def test_the_layout_names_all_that_commands_write(finished):
    assert {path.name for path in finished.path.iterdir()} <= set(ENTRIES)

"""A copy of the made-up example export, to edit."""

import re
import shutil
from pathlib import Path

from rra_ray import prepare

EXAMPLES = Path(__file__).parents[2] / "examples"
FILES = ("stays.csv", "vitals.csv", "labs.csv", "diagnoses.csv")


class Export:
    def __init__(self, folder):
        self.folder = shutil.copytree(EXAMPLES / "table", folder / "mon export é")

    def edit(self, name, pattern, replacement):
        text, count = re.subn(pattern, replacement, (self.folder / name).read_text("utf-8"))
        assert count
        (self.folder / name).write_text(text, "utf-8")
        return self

    def map_column(self, role, default="", **cells):
        """Add a column to the stays for `role`, with the cells given by stay id."""
        self.edit("stays.csv", r"\A.*", rf"\g<0>,my_{role}")
        self.edit("stays.csv", r"(?m)^(E\d\d).*", lambda m: f"{m[0]},{cells.get(m[1], default)}")
        return self.edit("mapping.yaml", "  sex: sex", f"  sex: sex\n  {role}: my_{role}")

    def cohort(self, text):
        (self.folder / "cohort.yaml").write_text(text, "utf-8")
        return self.folder / "cohort.yaml"

    def prepare(self, **options):
        return prepare("table", self.folder / "mapping.yaml", out=self.folder / "out", **options)

    def stays(self, **options):
        return {row["stay_id"]: row for row in self.prepare(**options).read().to_pylist()}

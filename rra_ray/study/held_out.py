"""The files that `evaluate` keeps for one set of held-out stays."""

from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
from pydantic import Field

from rra_ray.config.base import Settings
from rra_ray.parquet import parquet_bytes, read_parquet
from rra_ray.storage import Location, files_under, write_atomically
from rra_ray.study.records import read_record
from rra_ray.study.run import Run
from rra_ray.study.study import Study

TEST = "test"
_RECORD = "record.json"


class Record(Settings):
    """Written last, so that it vouches for the other files."""

    selection: str
    title: str
    external: bool = False
    stays_compared: bool = False
    """False in records that judged `external` by the spelling of ids alone."""
    caveats: tuple[str, ...] = ()
    scores: dict[str, str] = Field(default_factory=dict)
    """The dataset's clinical scores and their methods; the values are among the `stays`."""
    uses: str = ""
    """Of another dataset: its name in the log of uses."""


@dataclass(frozen=True)
class HeldOut:
    study: Study
    name: str

    @property
    def path(self) -> Location:
        return self.study.files.evaluation / self.name

    @property
    def record_file(self) -> Location:
        return self.path / _RECORD

    @property
    def record(self) -> Record:
        record = read_record(Record, self.record_file)
        if record.stays_compared or not record.external:
            return record
        doubt = (
            "Not known to be an external validation: its stays were not compared with the "
            "study's. Run rra-ray evaluate on it again."
        )
        title = record.title.replace("external", "other", 1)
        return Record(selection=record.selection, title=title, caveats=(doubt, *record.caveats))

    def file(self, table: str) -> Location:
        return self.path / f"{table}.parquet"

    def fold_risks(self, run: Run) -> Location:
        if self.name == TEST:
            return self.study.folder(run).predictions("test")
        return self.file(run.key)

    def read(self, table: str) -> pd.DataFrame:
        """`stays`, `final` (the final model's risks) or `scores`, which may be absent."""
        file = self.file(table)
        absent = table == "scores" and not file.exists()
        return pd.DataFrame() if absent else read_parquet(file).to_pandas()

    def write(self, table: str, frame: pd.DataFrame) -> None:
        write_atomically(self.file(table), parquet_bytes(pa.Table.from_pandas(frame)))


def held_out_sets(study: Study) -> list[HeldOut]:
    """Those scored so far, the test split first."""
    names = [f.parent.name for f in files_under(study.files.evaluation) if f.name == _RECORD]
    return [HeldOut(study, name) for name in sorted(names, key=lambda name: name != TEST)]

"""The held-out stays that the user named as the main evidence, and what was known by then."""

from rra_ray.config.base import Settings
from rra_ray.storage import write_atomically
from rra_ray.study.held_out import TEST, HeldOut, Record, held_out_sets
from rra_ray.study.records import read_record
from rra_ray.study.study import Study
from rra_ray.study.uses import read_uses


class Headline(Settings):
    name: str
    title: str
    scored_before: tuple[str, ...]
    """The titles of the sets whose results could have guided the choice."""

    @property
    def words(self) -> str:
        named = f"The {self.title} was named as the main evidence"
        if not self.scored_before:
            return f"{named} before any held-out stays were scored."
        seen = " and the ".join(self.scored_before)
        return f"{named} after the {seen} had been scored, so the choice may follow the results."


def read_headline(study: Study) -> Headline | None:
    file = study.files.headline
    return read_record(Headline, file) if file.exists() else None


def name_headline(files: HeldOut, record: Record) -> None:
    """Call it before the stays' use is logged. Naming the same stays again changes nothing."""
    study = files.study
    if (current := read_headline(study)) and current.name == files.name:
        return
    seen = ["test split"] * bool(read_uses(study))
    seen += [scored.record.title for scored in held_out_sets(study)]
    seen += [record.title] * bool(files.name != TEST and read_uses(study, record))
    headline = Headline(name=files.name, title=record.title, scored_before=(*dict.fromkeys(seen),))
    write_atomically(study.files.headline, headline.model_dump_json(indent=2))

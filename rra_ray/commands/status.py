"""`status`: where a study stands, or each study in a folder."""

from pathlib import Path

from rra_ray.commands.opening import StudyLike
from rra_ray.errors import UserError
from rra_ray.storage import Location, locate
from rra_ray.study.identity import runs_folder
from rra_ray.study.layout import Layout
from rra_ray.study.overview import Overview, overview
from rra_ray.study.study import Study


def status(study: StudyLike) -> Overview:
    """It changes nothing, and works while another command runs."""
    return overview(Study(study))


def studies_at(place: str | None) -> list[Location]:
    """The study there, or else those in that folder; by default, where `tune` puts them."""
    folder = locate(place) if place else runs_folder()
    if Layout(folder).study_file.exists():
        return [folder]
    inside: list[Location] = (
        [] if isinstance(folder, Path) and not folder.is_dir() else [*folder.iterdir()]
    )
    if not (found := sorted((own for own in inside if Layout(own).study_file.exists()), key=str)):
        raise UserError(f"{folder} is not a study, and holds none. `rra-ray tune` starts one.")
    return found

"""`report`: from a study to `report.html`, and its tables and figures under `report/`."""

from base64 import b64encode
from collections.abc import Iterable

from jinja2 import Environment, PackageLoader, StrictUndefined

from rra_ray.analysis import verdict
from rra_ray.errors import UserError
from rra_ray.reporting import formats
from rra_ray.reporting.blocks import Block, Chart, Section, Table, Text
from rra_ray.reporting.canvas import drawing, export
from rra_ray.reporting.cohort import cohort_blocks
from rra_ray.reporting.explanation import explanation_blocks
from rra_ray.reporting.folder import write_folder
from rra_ray.reporting.material import Material, gather
from rra_ray.reporting.methods import statements
from rra_ray.reporting.model import model_blocks
from rra_ray.reporting.search import search_blocks
from rra_ray.reporting.subgroups import subgroup_blocks
from rra_ray.reporting.tripod import tripod_table
from rra_ray.reporting.variants import further_blocks, variant_blocks
from rra_ray.storage import write_atomically
from rra_ray.study.study import Study
from rra_ray.study.summary import outcome_words

OPERATING_POINT = 0.85
_TABLE_FORMATS = {"csv": formats.as_csv, "md": formats.as_markdown, "tex": formats.as_latex}


def write_report(
    study: Study, *, sensitivity: float = OPERATING_POINT, specificity: float = OPERATING_POINT
) -> None:
    """The targets set the two operating points."""
    if not (0 < sensitivity < 1 and 0 < specificity < 1):
        raise UserError("sensitivity and specificity must lie between 0 and 1, such as 0.85.")
    material = gather(study)
    methods = statements(material)
    sections = _sections(material, methods, sensitivity, specificity)
    files = _files(sections, outcome_words(study))
    files["methods.txt"] = f"{' '.join(methods.values())}\n".encode()
    for name in write_folder(study.files, files):
        material.warnings.append(
            f"report/{name} is your own or edited, so it was left as it is and may be out of date. "
            'The current one is beside it, with ".new" in its name.'
        )
    write_atomically(study.files.report_page, _page(material, methods, sections, files))


def _sections(
    material: Material, methods: dict[str, str], sensitivity: float, specificity: float
) -> list[Section]:
    parts: list[tuple[str, str, Iterable[Block]]] = [
        ("variants", "Variants", variant_blocks(material)),
        ("further", "Further evidence", further_blocks(material)),
        ("cohort", "Cohort", cohort_blocks(material)),
        ("model", "Final model", model_blocks(material, sensitivity, specificity)),
        ("subgroups", "Subgroups", subgroup_blocks(material)),
        ("explanation", "Explanation", explanation_blocks(material.explanation)),
        ("search", "Search", search_blocks(material)),
    ]
    sections = [
        Section(name, title, filled)
        for name, title, blocks in parts
        if (filled := [block for block in blocks if not isinstance(block, Table) or block.rows])
    ]
    by_hospital = material.study.manifest.split_kind == "hospital" and any(
        counts.groups.get("hospital") for counts in material.counts.values()
    )
    tripod = tripod_table(methods, sections, by_hospital)
    closing: list[Block] = [Text(" ".join(methods.values())), tripod]
    return [*sections, Section("methods", "Methods", closing)]


def _files(sections: list[Section], outcome: str) -> dict[str, bytes]:
    files = {}
    with drawing():
        for block in (block for section in sections for block in section.blocks):
            if isinstance(block, Table):
                for suffix, render in _TABLE_FORMATS.items():
                    files[f"tables/{block.name}.{suffix}"] = render(block, outcome).encode()
            elif isinstance(block, Chart):
                drawn = export(block.draw(), f"{block.title}. Outcome: {outcome}", ["svg", "pdf"])
                files |= {f"figures/{block.name}.{suffix}": own for suffix, own in drawn.items()}
    return files


def _page(
    material: Material, methods: dict[str, str], sections: list[Section], files: dict[str, bytes]
) -> str:
    templates = Environment(
        loader=PackageLoader("rra_ray.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    primary = material.primary
    return templates.get_template("report.html").render(
        study=material.study,
        size=material.size,
        provisional=primary.kind == "validation",
        headline=verdict.headline(primary),
        details=[verdict.detail(primary), f"{verdict.basis(primary)} {methods['uses']}"],
        warnings=material.warnings,
        sections=sections,
        kind=lambda block: type(block).__name__,
        image=lambda chart: b64encode(files[f"figures/{chart.name}.svg"]).decode(),
    )

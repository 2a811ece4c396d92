"""`report`: from a study to `report.html`, and its tables and figures under `report/`."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from rra_ray.analysis import verdict
from rra_ray.data.sources.registry import source_named
from rra_ray.errors import UserError
from rra_ray.reporting.blocks import Block, Chart, Section, Table, Text
from rra_ray.reporting.canvas import drawing, export
from rra_ray.reporting.cohort import cohort_blocks
from rra_ray.reporting.explanation import explanation_blocks
from rra_ray.reporting.files import CAPTIONS, METHODS, caption, captions_file, table_files
from rra_ray.reporting.folder import Written, write_folder
from rra_ray.reporting.manuscript import Exhibit, exhibits, with_flow_diagram
from rra_ray.reporting.material import Material, gather
from rra_ray.reporting.methods import analysis, methods_text, statements
from rra_ray.reporting.model import model_blocks
from rra_ray.reporting.page import render_page
from rra_ray.reporting.search import search_blocks
from rra_ray.reporting.subgroups import subgroup_blocks
from rra_ray.reporting.tripod import tripod_table
from rra_ray.reporting.variants import further_blocks, variant_blocks
from rra_ray.storage import write_atomically
from rra_ray.study.compatibility import LABEL_DIFFERS
from rra_ray.study.study import Study
from rra_ray.study.summary import outcome_words

OPERATING_POINT = 0.85


def write_report(
    study: Study,
    *,
    sensitivity: float = OPERATING_POINT,
    specificity: float = OPERATING_POINT,
    all_files: bool = False,
) -> None:
    """The targets set the two operating points."""
    if not (0 < sensitivity < 1 and 0 < specificity < 1):
        raise UserError("sensitivity and specificity must lie between 0 and 1, such as 0.85.")
    material = gather(study)
    methods = statements(material)
    sections = _sections(material, methods, sensitivity, specificity)
    numbered, outcome = exhibits(sections, material, all_files), outcome_words(study)
    figures, images = _figures(study, numbered.values())
    files = table_files(numbered.values(), outcome, all_files) | figures
    files[METHODS] = f"{methods_text(methods)}\n".encode()
    written = write_folder(study.files, files)
    primary = material.primary
    page = render_page(
        sections,
        numbered,
        images,
        {name: written.beside.get(name, name) for name in files},
        study=study,
        size=material.size,
        source=source_named(study.manifest.database).title,
        provisional=primary.kind == "validation",
        headline=verdict.headline(primary),
        details=[verdict.detail(primary), analysis.basis(material)],
        warnings=material.warnings + _edited_files(written),
    )
    write_atomically(study.files.report_page, page)


def _sections(
    material: Material, methods: dict[str, str], sensitivity: float, specificity: float
) -> list[Section]:
    parts: list[tuple[str, str, Iterable[Block]]] = [
        ("cohort", "Cohort", with_flow_diagram(cohort_blocks(material))),
        ("variants", "Comparison", variant_blocks(material)),
        ("model", "Final model", model_blocks(material, sensitivity, specificity)),
        ("subgroups", "Subgroups", subgroup_blocks(material)),
        ("explanation", "Explanation", explanation_blocks(material.explanation)),
        ("further", "Further evidence", further_blocks(material)),
        ("search", "Search", search_blocks(material)),
    ]
    sections = [
        Section(name, title, [_with_own_label(block, material) for block in filled])
        for name, title, blocks in parts
        if (filled := [block for block in blocks if not isinstance(block, Table) or block.rows])
    ]
    by_hospital = material.study.manifest.split_kind == "hospital" and any(
        counts.groups.get("hospital") for counts in material.counts.values()
    )
    tripod = tripod_table(methods, sections, by_hospital)
    closing: list[Block] = [Text(methods_text(methods)), tripod]
    return [*sections, Section("methods", "Methods", closing)]


def _with_own_label(block: Block, material: Material) -> Block:
    """Every caption names the study's outcome, which another dataset may not record."""
    if isinstance(block, Text):
        return block
    rows = block.rows if isinstance(block, Table) else []
    notes = [
        f"In the {own.title}, {caveat[0].lower()}{caveat[1:]}"
        for own in material.held_out
        if block.title.endswith(own.title) or any(row.get("Stays") == own.title for row in rows)
        for caveat in own.caveats
        if caveat.startswith(LABEL_DIFFERS)
    ]
    return replace(block, note=" ".join([*notes, block.note]))


def _figures(
    study: Study, numbered: Collection[Exhibit]
) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """The files, and the image of every figure for the page."""
    outcome, stamp = outcome_words(study), "SIMULATED data" * study.manifest.simulated
    files: dict[str, bytes] = {}
    images = {}
    with drawing():
        for exhibit in numbered:
            if isinstance(chart := exhibit.block, Chart):
                formats = ["svg", "pdf"] if exhibit.filed else ["svg"]
                drawn = export(chart.draw, formats, caption(chart, outcome), stamp)
                images[exhibit.stem] = drawn["svg"]
                if exhibit.filed:
                    files |= {f"{exhibit.stem}.{suffix}": own for suffix, own in drawn.items()}
    return files | {CAPTIONS: captions_file(numbered, outcome)}, images


def _edited_files(written: Written) -> list[str]:
    beside = [
        f"report/{name} is your own or edited, so it was left as it is and may be out of date. "
        f"The current one is report/{current}."
        for name, current in written.beside.items()
    ]
    return beside + [
        f"report/{name} has your edits, so it was kept, but this report did not refresh it and its "
        "numbers may be out of date."
        for name in written.outdated
    ]

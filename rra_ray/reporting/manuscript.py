"""Which tables and figures a paper needs, and the number of each."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from rra_ray.reporting.blocks import Block, Chart, Section, Table, Text
from rra_ray.reporting.cohort_charts import flow
from rra_ray.reporting.material import Material


@dataclass(frozen=True)
class Exhibit:
    """A table or a figure."""

    block: Table | Chart
    number: str
    """Such as "Table 1", or "Figure S2" in the supplement."""
    main: bool
    filed: bool
    """Whether it gets the files that a manuscript takes."""

    @property
    def stem(self) -> str:
        return f"{'tables' if isinstance(self.block, Table) else 'figures'}/{self.block.name}"


def with_flow_diagram(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, Table) and block.name == "cohort-flow":
            yield Chart(block.name, block.title, partial(flow, block.rows), block.note)
        yield block


def exhibits(sections: list[Section], material: Material, all_files: bool) -> dict[str, Exhibit]:
    """By their keys, in the order of the page."""
    blocks = {key(b): b for section in sections for b in section.blocks if not isinstance(b, Text)}
    evidence = material.primary.name
    # The final model has no outer folds, and a small set has no calibration curve or subgroups.
    sets = [evidence, *(findings.name for findings in material.held_out), "validation"]
    main = {"chart-cohort-flow", "table-characteristics-development", "table-final-model"}
    main |= {f"table-variants-{evidence}", f"table-differences-{evidence}"}
    main |= {"chart-differences", "chart-roc", "chart-attention", "chart-permutation"}
    for family in (
        "table-characteristics",
        "table-outside",
        "chart-calibration",
        "table-subgroups",
    ):
        main.update([own for name in sets if (own := f"{family}-{name}") in blocks][:1])
    counts: Counter[str] = Counter()
    numbered = {}
    for own, block in blocks.items():
        series = f"{'Table' if isinstance(block, Table) else 'Figure'} {'S' * (own not in main)}"
        counts[series] += 1
        number = f"{series}{counts[series]}"
        numbered[own] = Exhibit(block, number, own in main, own in main or all_files)
    return numbered


def key(block: Table | Chart) -> str:
    """A table and a figure may share a name."""
    return f"{type(block).__name__.lower()}-{block.name}"

"""The TRIPOD+AI items that a study can answer by itself, in our own words."""

from collections.abc import Mapping

from rra_ray.reporting.blocks import Row, Section, Table

_STATED = (
    ("5a, 6b", "Where the data come from, and who was included", ("data",)),
    ("8a", "What is predicted, and when", ("time", "outcome")),
    ("9b", "What the model reads", ("predictors",)),
    ("11, 12b", "Missing values and scaling", ("missing",)),
    ("12a, 21", "How the data were divided", ("split", "folds", "uses")),
    (
        "12c",
        "How the model was built, tuned and validated",
        ("variants", "search", "selection", "training"),
    ),
    ("12e", "How performance was measured and compared", ("statistics", "scores")),
    ("13", "Class imbalance", ("imbalance", "output")),
    ("15", "What the model gives, and its threshold", ("output",)),
)
_SHOWN = (
    ("14, 23a", "Performance in groups of patients", "subgroups"),
    ("20a, 20b", "Flow and characteristics of the patients", "cohort"),
    ("23a", "Performance with intervals", "model"),
)


def tripod_table(
    statements: Mapping[str, str], sections: list[Section], by_hospital: bool
) -> Table:
    titles = {section.name: section.title for section in sections}
    answers = [
        (item, topic, " ".join(filter(None, map(statements.get, keys))))
        for item, topic, keys in _STATED
    ]
    answers += [(item, topic, f'See "{titles[n]}".') for item, topic, n in _SHOWN if n in titles]
    if by_hospital and "subgroups" in titles:
        answers.append(
            ("12d, 23b", "Differences between hospitals", f'See "{titles["subgroups"]}".')
        )
    rows: list[Row] = [dict(zip(("Item", "Topic", "Answer"), row, strict=True)) for row in answers]
    note = (
        "The other items are yours to answer, among them the rationale, dates and setting, sample "
        "size, ethics, funding, sharing of data and code, patient involvement and limitations."
    )
    return Table("tripod-ai", "TRIPOD+AI items", rows, note)

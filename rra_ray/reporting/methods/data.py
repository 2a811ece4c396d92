"""Who was studied, when the prediction is made, of what, and which stays were held out."""

from collections.abc import Iterator, Mapping
from typing import Any

from rra_ray.analysis.verdict import size_words
from rra_ray.config.words import columns_in_words, counted, joined
from rra_ray.data.manifest import Manifest
from rra_ray.data.sources.registry import ARRAYS, source_named
from rra_ray.data.split import TEST_SHARE
from rra_ray.reporting.material import ERA_COLUMNS, MERGING, Material
from rra_ray.stats.small_cells import count_words
from rra_ray.study.compatibility import window
from rra_ray.study.summary import outcome_words

_NO_CRITERIA = (MERGING, "Not held out for testing")
_CODE_LISTS = {"diagnoses": "required", "exclude_diagnoses": "excluded"}


def cohort(material: Material) -> Iterator[str]:
    manifest, flow = material.study.manifest, material.flow
    title, timed = source_named(manifest.database).title, manifest.recipe.get("prediction_times")
    stays = "stays" if manifest.source == ARRAYS else "prediction times" if timed else "ICU stays"
    yield f"We studied {material.size} {stays} from {title}."
    if manifest.simulated:
        yield "The data are SIMULATED, and describe no real patient."
    if timed:
        yield "Each prediction time is called a stay below."
    if manifest.source == "physionet2012" and (sets := manifest.recipe.get("sets")):
        used = f"set{'s' * (len(sets) > 1)} {joined([own.upper() for own in sets])}"
        yield f"We used its {used}, in which every stay lasted at least 48 hours."
    rules = [rule for step in flow for rule in step.rule.split("; ")][1:]
    if MERGING in rules:
        yield "Transfers between ICUs were merged into one stay."
    if criteria := [rule[0].lower() + rule[1:] for rule in rules if rule not in _NO_CRITERIA]:
        # A first step that was joined with the next no longer counts what the source held.
        start = f"Of {flow[0].stays:,} records, we" if len(flow) > 1 else "We"
        these = "these criteria, in turn" if criteria[1:] else "this criterion"
        yield f"{start} kept those that met {these}: {'; '.join(criteria)}."
    for key, role in _CODE_LISTS.items():
        if codes := _cohort(manifest).get(key):
            yield f"The {role} diagnoses were {_code_words(codes)}, with their subcodes."
    if not manifest.recipe.get("patients_known", True) or manifest.source == "physionet2012":
        yield "The data do not identify patients, so each stay counted as a patient of its own."


def prediction_time(material: Material) -> Iterator[str]:
    manifest, rules = material.study.manifest, _cohort(material.study.manifest)
    hours = counted(rules.get("window_hours", manifest.hours), "hour")
    if manifest.source == ARRAYS:
        series = f"each stay's {hours} of series ended, nor when " * bool(manifest.channels)
        yield (
            f"[State the time of prediction. The supplied arrays do not tell when {series}"
            f"{'any' if series else 'the'} static features were known.]"
        )
    elif manifest.source == "simulated":
        yield f"The prediction was made at the end of a simulated window of {hours}."
    elif manifest.recipe.get("prediction_times"):
        yield (
            "Each prediction was made at the time that was supplied with its label, and the "
            f"observation window was the {hours} up to that time."
        )
    elif window(manifest) == "last":
        yield "The prediction was made at discharge from the ICU" + (
            f", and the observation window was the stay's last {hours}."
            if manifest.channels
            else "."
        )
    elif manifest.source == "table" and not manifest.channels and _is_open_ended(manifest):
        yield "[State the time of prediction. The tables do not tell when the inputs were known.]"
    else:
        whole = rules.get("outlast_window", True) or _is_open_ended(manifest)
        yield (
            f"The prediction was made {hours} after admission to the ICU"
            + ", or on leaving it if that came first" * (not whole)
            + ", and the observation window ran from admission to that time"
            * bool(manifest.channels)
            + "."
        )


def outcome(material: Material) -> Iterator[str]:
    manifest, rules = material.study.manifest, _cohort(material.study.manifest)
    yield f"The outcome was {outcome_words(material.study)}."
    yield "Stays with the outcome are called positive."
    # Only a label that was derived from the source's own events has kinds of outcome.
    if not manifest.outcomes:
        yield "The labels were supplied with the data."
    elif rules.get("outcome") == "readmission":
        yield "Returns were sought among all the source's ICU stays, before any was excluded."


def split(material: Material) -> Iterator[str]:
    manifest = material.study.manifest
    if manifest.split and manifest.split.kind != "patient":
        yield columns_in_words(manifest.split.method, ERA_COLUMNS)
    else:
        yield (
            "Patients were held out for testing by a hash of their identifier, each with a "
            f"probability of {manifest.test_share or TEST_SHARE:g} and with all their stays."
        )
    # Stays without a label may be on either side.
    held_back = manifest.stays - manifest.unlabelled - len(material.validation.stays)
    test_size = size_words(material.test) if material.test else f"{count_words(held_back)} stays"
    yield (
        f"This gave a set for development ({size_words(material.validation)}) and one for testing "
        f"({test_size}), which took no part in training or selection."
    )
    for own in (own for own in material.held_out if own.kind == "other"):
        yield f"The models were also scored on the {own.title} ({size_words(own)})."
        yield from own.caveats


def _cohort(manifest: Manifest) -> Mapping[str, Any]:
    rules: Mapping[str, Any] = manifest.recipe.get("cohort", {})
    return rules


def _is_open_ended(manifest: Manifest) -> bool:
    return "mapping" in manifest.recipe and "outtime" not in manifest.recipe["mapping"]["stays"]


def _code_words(codes: Mapping[str, list[str]]) -> str:
    return joined(
        [
            f"ICD-{version.removeprefix('icd')} {', '.join(own).replace('-', ' to ')}"
            for version, own in codes.items()
            if own
        ]
    )

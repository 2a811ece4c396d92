"""A paper's methods, from the study's records: a statement for each topic, set in paragraphs."""

from collections.abc import Mapping

from rra_ray.reporting.material import Material
from rra_ray.reporting.methods import analysis, data, inputs, models, search

_TOPICS = {
    "Data and cohort": {"data": data.cohort},
    "Time of prediction and outcome": {"time": data.prediction_time, "outcome": data.outcome},
    "Inputs": {"predictors": inputs.predictors},
    "Missing values": {"missing": inputs.missing_values},
    "Division of the data": {"split": data.split, "folds": search.folds, "uses": analysis.uses},
    "Models": {"variants": models.variants},
    "Search and selection": {"search": search.search, "selection": search.selection},
    "Training": {"training": models.training, "imbalance": models.imbalance},
    "Final model": {"output": search.final_model},
    "Statistical analysis": {"statistics": analysis.statistics, "scores": analysis.scores},
    "Software": {"software": analysis.software},
}


def statements(material: Material) -> dict[str, str]:
    return {
        topic: " ".join(filter(None, sentences(material)))
        for topics in _TOPICS.values()
        for topic, sentences in topics.items()
    }


def methods_text(said: Mapping[str, str]) -> str:
    """A line for each paragraph, after its run-in heading, so that it pastes into any editor."""
    return "\n\n".join(
        " ".join([f"{heading}.", *filter(None, map(said.get, topics))])
        for heading, topics in _TOPICS.items()
    )

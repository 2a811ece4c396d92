"""Which trials a study has chosen, so that results of an earlier choice are known as stale."""

from hashlib import sha256

from rra_ray.errors import UserError
from rra_ray.study.final_model import ModelCard, current_card
from rra_ray.study.run import Trial
from rra_ray.study.study import Study


def ranked_trials(study: Study) -> dict[str, Trial]:
    """The study's leaders, for commands that need at least one."""
    if not (leaders := study.leaders):
        raise UserError(f"No trial of {study.path} has finished; run `rra-ray tune` on it.")
    return leaders


def require_card(study: Study) -> ModelCard:
    if card := current_card(study):
        return card
    raise UserError(
        f"{study.path} has no final model for its best trial; run `rra-ray tune` on it."
    )


def selection_stamp(study: Study) -> str:
    runs = [(run.key, run.score) for trial in ranked_trials(study).values() for run in trial.runs]
    chosen = repr(sorted(runs)) + " stacked" * (study.space.final == "stack")
    return sha256(chosen.encode()).hexdigest()


def evaluation_stamp(study: Study) -> str:
    """Held-out results depend on the final model too."""
    return selection_stamp(study) + require_card(study).stamp

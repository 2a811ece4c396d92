"""The measure that stops folds, prunes trials, picks winners and decides verdicts."""

from enum import StrEnum


class Objective(StrEnum):
    AUC = "auc"
    AUPRC = "auprc"
    LOG_LOSS = "log_loss"

    @property
    def sign(self) -> int:
        """Times this, a value of the measure is a score, of which more is better; and back."""
        return -1 if self is Objective.LOG_LOSS else 1

    @property
    def words(self) -> str:
        return "log loss" if self is Objective.LOG_LOSS else self.name

    @property
    def heading(self) -> str:
        return self.words[0].upper() + self.words[1:]

    def words_for(self, score: float) -> str:
        return f"{self.words} {self.sign * score:.3f}"

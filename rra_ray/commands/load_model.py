"""`load_model`: a study's final model in memory, which scores arrays without Ray or a file."""

import inspect
import warnings
from typing import Any

from torch import nn

from rra_ray.commands.opening import StudyLike
from rra_ray.data.arrays.prepare import from_arrays
from rra_ray.data.arrays.stays import read_arrays
from rra_ray.data.features import Array
from rra_ray.errors import UserError, nearest
from rra_ray.shown import Shown
from rra_ray.study.compatibility import ArrayCheck
from rra_ray.study.scoring import FinalModel
from rra_ray.study.selection import require_card
from rra_ray.study.study import Study
from rra_ray.study.summary import outcome_words
from rra_ray.training.classical import ClassicalPredictor
from rra_ray.training.network import NetworkPredictor

_FROM_ARRAYS = list(inspect.signature(from_arrays).parameters)


class Model(Shown):
    """It needs nothing more of the study's folder, and does not follow later changes to that."""

    def __init__(self, study: Study) -> None:
        self.card = card = require_card(study)
        self.label, self.threshold = outcome_words(study), card.threshold
        self.channels = [channel.name for channel in study.manifest.channels]
        self._known = {feature.name: feature.categories for feature in study.manifest.static}
        self.static = list(self._known)
        self.hours = study.manifest.hours
        self._check = ArrayCheck(study.manifest, [own.settings.inputs for own in card.members])
        self._final = FinalModel(study, card)
        self._fits = [fit for member in self._final.predictors for fit in member]
        for caveat in card.caveats:
            warnings.warn(caveat, stacklevel=3)

    @property
    def modules(self) -> list[nn.Module]:
        """The networks among its fits. They take scaled inputs and give uncalibrated logits."""
        return [fit.model.network for fit in self._fits if isinstance(fit, NetworkPredictor)]

    @property
    def estimators(self) -> list[Any]:
        """The classical models among its fits, which take summaries."""
        fits = (fit.classifier for fit in self._fits if isinstance(fit, ClassicalPredictor))
        return [getattr(fit, "estimator", fit) for fit in fits]

    def predict(
        self,
        series: Any = None,
        labels: Any = None,
        *,
        channels: Any = None,
        static: Any = None,
        subgroups: Any = None,
        codes: Any = None,
        **unread: Any,
    ) -> Array:
        """A calibrated risk for each stay, in the order given. Arguments are `from_arrays`'s.

        Without `channels`, the last axis of `series` must be in the order of `self.channels`.
        """
        for name in unread.keys() - set(_FROM_ARRAYS):
            raise UserError(f"There is no argument {name!r}. {nearest(name, _FROM_ARRAYS)}")
        if channels is None and series is not None:
            channels = self.channels or None
        given = read_arrays(
            series,
            channels=channels,
            static=static,
            subgroups=subgroups,
            codes=codes,
            known=self._known,
        )
        stays = given.table()
        for caveat in self._check(given, stays):
            warnings.warn(caveat, stacklevel=2)
        return self._final.risks(stays)

    __call__ = predict


def load_model(study: StudyLike, *, trust_code: bool = False) -> Model:
    """The final model of a study, to score stays that are held as arrays."""
    return Model(Study(study, trust_code=trust_code))

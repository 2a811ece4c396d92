"""A search space: base settings, the variants that differ from them, and what is searched."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from rra_ray.config.base import Settings
from rra_ray.config.distribution import Distribution, shuffled
from rra_ray.config.dotted import flatten, replaced
from rra_ray.config.model import ModelSettings
from rra_ray.config.objective import Objective
from rra_ray.config.relevance import distinct, idle_settings, reads
from rra_ray.config.train import InputSettings, TrainSettings, TrialSettings
from rra_ray.config.words import readable, told_apart, value_words
from rra_ray.errors import UserError, nearest

MAX_TRIALS = 100_000
_MAX_DEALT = 10_000
_NEVER_VARIED = {"folds", "outer_folds", "seed", "seeds", "objective", "train.max_epochs"}
SETTING_KEYS = [
    *(f"inputs.{key}" for key in InputSettings.model_fields),
    *(f"model.{key}" for key in ModelSettings.model_fields),
    *(f"train.{key}" for key in TrainSettings.model_fields),
]
_VARIED_PREFIXES = tuple(f"{key}." for key in SETTING_KEYS)
Points = Annotated[
    tuple[Annotated[dict[str, Any], AfterValidator(flatten)], ...], Field(max_length=1000)
]


def slug(name: str) -> str:
    """A user's name, made safe as a file name."""
    return re.sub(r"\W+", "-", name).strip("-")[:60] or "unnamed"


class Asha(Settings):
    grace_epochs: PositiveInt = 4
    reduction_factor: int = Field(3, ge=2)


class Published(Settings):
    """A paper's figures for one variant. Precision and recall are means over both classes."""

    cohort: str = "rra"
    source: str = "mimic3"
    accuracy: float | None = Field(None, ge=0, le=1)
    macro_precision: float | None = Field(None, ge=0, le=1)
    macro_recall: float | None = Field(None, ge=0, le=1)
    auc: float | None = Field(None, ge=0, le=1)


class Variant(Settings):
    changes: dict[str, Any] = Field(default_factory=dict)
    search: dict[str, Distribution] | None = None
    """Replaces the study's `search`."""
    points_to_evaluate: Points | None = None
    """Replaces the study's `points_to_evaluate`."""
    published: Published | None = None
    display_name: str | None = Field(None, pattern=r"\S", max_length=100)
    """What the report calls it."""

    @model_validator(mode="wrap")
    @classmethod
    def _gather_changes(cls, values: Any, handler: Any) -> Any:
        if not isinstance(values, Mapping):
            return handler({} if values is None else values)
        own = {key: value for key, value in values.items() if key in cls.model_fields}
        changes = {key: value for key, value in values.items() if key not in own}
        if not isinstance(own.get("changes", {}), Mapping):
            return handler(own)
        return handler(own | {"changes": flatten(own.get("changes", {}) | changes)})


class SearchSpace(TrialSettings):
    name: str = Field(min_length=1, max_length=200)
    folds: int = Field(5, ge=2, le=100)
    outer_folds: int | None = Field(None, ge=2, le=20)
    seed: NonNegativeInt = Field(0, lt=2**31)
    seeds: PositiveInt = Field(1, le=100)
    variants: dict[str, Variant] = Field(
        default_factory=lambda: {"base": Variant()}, min_length=1, max_length=500
    )
    reference: str | None = None
    """The variant that each of the others is compared with."""
    search: dict[str, Distribution] = Field(default_factory=dict)
    points_to_evaluate: Points | None = None
    """Values of the searched settings to try first, in this order."""
    objective: Objective = Objective.AUC
    method: Literal["random", "grid", "tpe"] = "random"
    trials: PositiveInt = Field(10, le=10_000)
    budget_minutes: PositiveFloat | None = None
    asha: Asha | None = None
    final: Literal["best", "stack"] = "best"
    """The study's model: the best trial, or an ensemble of the finished trials."""
    refit: bool = False
    """Retrain the final model on all development stays; otherwise it averages the fold models."""

    _searching_idly: frozenset[str] = frozenset()
    _repeating: frozenset[str] = frozenset()

    @property
    def display_names(self) -> dict[str, str]:
        if self.variants == {"base": Variant()} and "model.kind" not in self.search:
            return {"base": value_words("model.kind", self.model.kind)}
        return told_apart(
            self.variants, lambda name: self.variants[name].display_name or readable(name)
        )

    def without_presentation(self) -> Self:
        """Less what only the report reads, and so has no part in a study's identity."""
        arms = {
            n: arm.model_copy(update={"display_name": None}) for n, arm in self.variants.items()
        }
        return self.model_copy(update={"variants": arms, "reference": None})

    def searched_in(self, variant: str) -> dict[str, Distribution]:
        """Without what the variant fixes, and what would not change its model."""
        fixed = self.variants[variant].changes
        idle = () if variant in self._searching_idly else self.idle_in(variant)
        return {
            key: values
            for key, values in sorted(self.search_of(variant).items())
            if key not in fixed and key not in idle and self.reads(variant, key)
        }

    def idle_in(self, variant: str) -> set[str]:
        """The searched keys that its kind reads, but to no effect beside its other settings."""
        fixed, search = self.variants[variant].changes, self.search_of(variant)

        def values(key: str) -> tuple[Any, ...]:
            if key in search and key not in fixed:
                return search[key].extremes
            return (fixed.get(key, attrgetter(key)(self)),)

        idle = tuple(f"{key}." for key in idle_settings(values))
        return {key for key in search if f"{key}.".startswith(idle) and self.reads(variant, key)}

    def searching_idly(self, variants: Iterable[str], repeating: Iterable[str] = ()) -> Self:
        """For stored trials that drew an idle setting or a repeat: their numbers depend on it."""
        space = self.model_copy()
        space._searching_idly = frozenset(variants)
        space._repeating = space._searching_idly.union(repeating)
        return space

    def search_of(self, variant: str) -> dict[str, Distribution]:
        own = self.variants[variant].search
        return self.search if own is None else own

    def listed_in(self, variant: str) -> list[dict[str, Any]]:
        """Its `points_to_evaluate`, as far as it searches their settings, and each once."""
        if not (points := self._listed_for(variant)):
            return []
        search = self.searched_in(variant)
        own = ({key: point[key] for key in search if key in point} for point in points)
        return list({repr(point): point for point in own if point}.values())

    def _listed_for(self, variant: str) -> Points:
        """The study's points belong to the study's search."""
        arm = self.variants[variant]
        inherits = arm.points_to_evaluate is None and arm.search is None
        return (self.points_to_evaluate if inherits else arm.points_to_evaluate) or ()

    def reads(self, variant: str, key: str) -> bool:
        fixed, kinds = self.variants[variant].changes, self.search_of(variant).get("model.kind")
        if kinds and "model.kind" not in fixed:
            return any(reads(kind, key) for kind in kinds.extremes)
        return reads(fixed.get("model.kind", self.model.kind), key)

    def trial_count(self, variant: str) -> int:
        combinations = self._combinations(variant)
        if combinations <= MAX_TRIALS and self._skips_repeats(variant):
            combinations = len(self._points(variant))
        return int(combinations if self.method == "grid" else min(self.trials, combinations))

    def sample(self, variant: str, index: int) -> dict[str, Any]:
        """The searched values of a trial: the same in every variant with the same search."""
        search = self.searched_in(variant)
        if math.isinf(self._combinations(variant)):
            drawn = {key: own.draw(f"{self.seed}/{key}", index) for key, own in search.items()}
            listed = self.listed_in(variant)
            return drawn | listed[index] if index < len(listed) else drawn
        points = self._points(variant)
        return points[index % len(points)]

    def settings(self, variant: str, searched: Mapping[str, Any]) -> TrialSettings:
        values = self.model_dump(include=set(TrialSettings.model_fields))
        for key, value in (self.variants[variant].changes | flatten(searched)).items():
            if key in _NEVER_VARIED:
                raise UserError(f"{key} must be the same in every trial; set it once, at the top.")
            values = replaced(values, key.split("."), value)
        settings = TrialSettings.parse(values, f"Variant {variant!r}")
        train = settings.train
        if train.warmup_epochs >= train.max_epochs:
            raise UserError(
                f"Variant {variant!r}: train.warmup_epochs is {train.warmup_epochs:g} but "
                f"train.max_epochs is {train.max_epochs}; lower it or train longer."
            )
        return settings

    def extremes(self) -> Iterator[tuple[str, TrialSettings]]:
        """Each variant with each searched setting at each of its extremes, for checks up front."""
        for variant in self.variants:
            search = self.searched_in(variant)
            first = {key: values.extremes[0] for key, values in search.items()}
            # These can rule each other out, so every combination of them is checked.
            linked = [key for key in search if key.startswith(("inputs", "model.kind"))]
            for point in itertools.product(*(search[key].extremes for key in linked)):
                yield variant, self.settings(variant, first | dict(zip(linked, point, strict=True)))
            # Each kind reads other settings, so each is tried with all of them.
            kinds = search["model.kind"].extremes if "model.kind" in search else ()
            for start in [first | {"model.kind": kind} for kind in kinds] or [first]:
                for key, values in search.items():
                    for value in (*values.extremes[1:], *values.inner):
                        yield variant, self.settings(variant, start | {key: value})
            for index in range(len(self.listed_in(variant))):
                yield variant, self.settings(variant, self.sample(variant, index))

    def _points(self, variant: str) -> list[dict[str, Any]]:
        """The combinations of the searched values, in the order in which they are tried."""
        search = self.searched_in(variant)
        grid = itertools.product(*(values.values for values in search.values()))
        order = grid if self.method == "grid" else shuffled(grid, str(self.seed))
        points = [dict(zip(search, point, strict=True)) for point in order]
        first = []
        for listed in self.listed_in(variant):
            places = (place for place, own in enumerate(points) if own | listed == own)
            first += [points.pop(place) for place in list(itertools.islice(places, 1))]
        points = first + points
        return distinct(points) if self._skips_repeats(variant) else points

    def _skips_repeats(self, variant: str) -> bool:
        return variant not in self._repeating and "model.kind" in self.searched_in(variant)

    def _combinations(self, variant: str) -> float:
        search = self.searched_in(variant).values()
        count = math.prod(len(values.values) or math.inf for values in search)
        # Wide ranges of integers are drawn like fractions, without being listed.
        wide = count > _MAX_DEALT and any(values.integer for values in search)
        return math.inf if wide and self.method != "grid" else count

    @field_validator("search", mode="before")
    @classmethod
    def _refuse_unknown_search_keys(cls, search: Any) -> Any:
        for key in search if isinstance(search, Mapping) else ():
            if key not in _NEVER_VARIED and not f"{key}.".startswith(_VARIED_PREFIXES):
                raise ValueError(f"unknown key {key!r}. {nearest(key, SETTING_KEYS)}")
        return search

    @model_validator(mode="after")
    def _check_points(self) -> Self:
        lists = [("", self.points_to_evaluate, self.search)]
        for name, arm in self.variants.items():
            search = {k: own for k, own in self.search_of(name).items() if k not in arm.changes}
            lists.append((f"variants.{name}.", arm.points_to_evaluate, search))
        for owner, points, search in lists:
            for key, value in (pair for point in points or () for pair in point.items()):
                said = f"{owner}points_to_evaluate sets {key} to {value!r}"
                if key not in search:
                    hint = nearest(key, search) if search else ""
                    raise ValueError(f"{said}, but that is not searched there. {hint}".strip())
                if not search[key].holds(value):
                    kind = search[key].model_dump(mode="json", exclude_none=True)
                    raise ValueError(f"{said}, outside its search, {kind}; change either.")
        return self

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.asha and self.asha.grace_epochs > self.train.max_epochs:
            raise ValueError(
                f"asha.grace_epochs is {self.asha.grace_epochs} but train.max_epochs is "
                f"{self.train.max_epochs}; lower it or train longer."
            )
        for key in self.search:
            if all(key in arm.changes for arm in self.variants.values()):
                raise ValueError(f"search.{key} would change nothing: every variant sets it.")
        folders: dict[str, str] = {}
        for variant in self.variants:
            twin = folders.setdefault(slug(variant).casefold(), variant)
            if twin != variant:
                raise ValueError(f"variants {twin!r} and {variant!r} are too alike; rename one.")
            arm = self.variants[variant]
            for key in (*arm.changes, *(arm.search or ())):
                if not self.reads(variant, key):
                    raise ValueError(
                        f"variant {variant!r} sets {key}, which its model.kind ignores."
                    )
            if self.method == "grid" and math.isinf(self._combinations(variant)):
                raise ValueError(
                    "method is grid, so every searched setting must be a choice or an integer."
                )
        searches = (self.searched_in(variant).values() for variant in self.variants)
        if sum(math.prod(len(own.extremes) for own in search) for search in searches) > MAX_TRIALS:
            raise ValueError(f"the choices combine in more than {MAX_TRIALS:,} ways.")
        if sum(map(self.trial_count, self.variants)) > MAX_TRIALS:
            raise ValueError(f"a study holds at most {MAX_TRIALS:,} trials.")
        return self

    @model_validator(mode="after")
    def _check_presentation(self) -> Self:
        if self.reference is not None and self.reference not in self.variants:
            hint = nearest(self.reference, self.variants)
            raise ValueError(f"reference is {self.reference!r}, which is not a variant. {hint}")
        owners: dict[str, str] = {}
        for name, arm in self.variants.items():
            if (twin := owners.setdefault(shown := arm.display_name or name, name)) != name:
                raise ValueError(
                    f"variants {twin!r} and {name!r} would both be shown as {shown!r}; "
                    "change a display_name."
                )
        return self

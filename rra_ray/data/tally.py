"""The counts and the fingerprint of a dataset, gathered part by part."""

from collections import Counter, defaultdict
from dataclasses import replace
from hashlib import sha256

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rra_ray.data.demographics import ETHNICITY, INSURANCE, SEX
from rra_ray.data.draft import Draft
from rra_ray.data.grid import has_reading
from rra_ray.data.manifest import FORMAT_VERSION, Coverage, Manifest
from rra_ray.data.schema import StaticFeature

MIN_STAYS_PER_CODE = 5
MAX_CODES = 2000
_TALLIED = ("parts", "implausible", "states")
"""A draft's other fields go into the manifest as they are."""


class Tally:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._counts: defaultdict[str, Counter[object]] = defaultdict(Counter)
        self._codes: Counter[str] = Counter()
        self._measured_stays = np.zeros(len(draft.channels), int)
        self._measured_hours = np.zeros(len(draft.channels), int)
        self._unmeasured = 0
        # One hash per column, so that the fingerprint ignores where the parts are cut.
        self._hashes = defaultdict(sha256)  # type: ignore[var-annotated]

    def add(self, stays: pa.Table, grid_CNT: NDArray[np.float32]) -> None:
        for name in stays.column_names:
            values = stays[name].to_pylist()
            self._hashes[name].update("".join(f"{value!a}\n" for value in values).encode())
            if name in ("label", "split", "outcome"):
                self._counts[name].update(values)
        development = stays.filter(pc.field("split") == "development")
        for feature in self._draft.static:
            if feature.categories:
                self._counts[feature.name].update(development[feature.name].unique().to_pylist())
        if "codes" in stays.column_names:
            self._codes.update(pc.list_flatten(development["codes"]).to_pylist())
        measured_CNT = ~np.isnan(grid_CNT)
        for channel, grid, measured in zip(
            self._draft.channels, grid_CNT, measured_CNT, strict=True
        ):
            # NaN has many bit patterns, and infinity is never a reading.
            self._hashes[channel.name].update(np.where(measured, grid, np.inf).astype("<f4").data)
        self._measured_stays += measured_CNT.any(axis=2).sum(axis=1)
        self._measured_hours += measured_CNT.sum(axis=(1, 2))
        read_N = has_reading(grid_CNT, self._draft.channels, self._draft.states)
        self._unmeasured += int((~read_N).sum())

    def manifest(self, parts: dict[str, int]) -> Manifest:
        draft, labels = self._draft, self._counts["label"]
        columns = sorted((name, column.hexdigest()) for name, column in self._hashes.items())
        if draft.split:
            columns.append(("split kind", draft.split.kind))
            # Not under the default split, whose categories stored models have numbered.
            draft = replace(draft, static=tuple(map(self._learned, draft.static)))
        common = sorted(self._codes, key=lambda code: (-self._codes[code], code))[:MAX_CODES]
        outcomes = self._counts["outcome"]
        summed = any(channel.summed for channel in draft.channels)
        return Manifest(
            **{name: value for name, value in vars(draft).items() if name not in _TALLIED},
            format_version=FORMAT_VERSION if draft.split or draft.scores or summed else 1,
            codes=tuple(sorted(code for code in common if self._codes[code] >= MIN_STAYS_PER_CODE)),
            stays=labels.total(),
            positives=labels[1],
            unlabelled=labels[None],
            unmeasured=self._unmeasured,
            test_stays=self._counts["split"]["test"],
            outcomes={kind: outcomes[kind] for kind in ("return", "death") if outcomes[kind]},
            coverage={
                channel.name: Coverage(
                    stays=int(self._measured_stays[index]),
                    hours=int(self._measured_hours[index]),
                    implausible=draft.implausible.get(channel.name, 0),
                )
                for index, channel in enumerate(draft.channels)
            },
            parts=parts,
            fingerprint=sha256(ascii(columns).encode()).hexdigest(),
        )

    def _learned(self, feature: StaticFeature) -> StaticFeature:
        """A category of the test stays alone, such as a ward of theirs, is unknown to a model."""
        seen = tuple(name for name in feature.categories if name in self._counts[feature.name])
        fixed = not seen or feature in (SEX, INSURANCE, ETHNICITY)
        return feature if fixed else feature.model_copy(update={"categories": seen})

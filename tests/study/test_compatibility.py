"""A new export's covariate is read as the training data had it."""

import numpy as np
import pytest

from rra_ray import UserError
from rra_ray.config.train import InputSettings
from rra_ray.data.features import encode
from rra_ray.data.schema import StaticFeature
from rra_ray.study.compatibility import check_compatible, with_static_columns
from tests.data.made_up_export import Export


def as_the_model_reads(folder, categories, cells, labels="none"):
    """The first stays' values, and the caveats."""
    export, turn = Export(folder), iter(cells * 8)
    export.edit("stays.csv", r"(?m)\d+(?=,\w+$)", lambda _: next(turn))
    new = export.edit("mapping.yaml", "labels: derived", f"labels: {labels}").prepare()
    static = (StaticFeature(name="sofa", categories=categories),)
    own = new.manifest.model_copy(update={"static": static})
    caveats = check_compatible(own, new, [InputSettings()])
    values = encode(with_static_columns(new.read(), own), own.columns, InputSettings()).static_BS
    read = [None if np.isnan(v) else categories[int(v)] if categories else v for v in values[:, 0]]
    return read[: len(cells)], " ".join(caveats)


@pytest.mark.parametrize(
    ("categories", "cells", "labels", "read", "caveat"),
    [
        (("Ex smoker", "No"), ["NO", "ex  SMOKER", "x"], "none", ["No", "Ex smoker", None], "new"),
        (("01", "2", "3a"), ["1", "02", "2.0"], "derived", ["01", "2", "2"], ""),
        (("01", "1", "X"), ["01", "1"], "none", ["01", "1"], ""),
        (("1", "2", "X"), ["1", "2", "x"], "none", ["1", "2", "X"], ""),
        (("Heavy", "None"), ["none"], "derived", ["None"], ""),
        (("+", "-"), ["-"], "derived", ["-"], ""),
        (("No", "Yes"), [""], "derived", [None], "is blank"),
        ((), ["07", "None", "1.5"], "none", [7, None, 1.5], ""),
    ],
)
def test_the_training_datas_type_and_case_hold(tmp_path, categories, cells, labels, read, caveat):
    values, caveats = as_the_model_reads(tmp_path, categories, cells, labels)
    assert values == read
    assert caveat in caveats if caveat else not caveats


@pytest.mark.parametrize(
    ("categories", "cells", "message"),
    [
        ((), ["3", "high"], "its sofa holds 'high', where the model takes a number"),
        (("01", "1", "X"), ["1"], "its sofa could be '01' or '1'"),
        (("No", "Yes"), ["0", "1"], "its sofa is a number, and none of the model's categories"),
    ],
)
def test_what_cannot_be_read_that_way_is_refused(tmp_path, categories, cells, message):
    with pytest.raises(UserError, match=message):
        as_the_model_reads(tmp_path, categories, cells)


def test_an_export_without_any_insurance_can_be_prepared(tmp_path):
    manifest = Export(tmp_path).map_column("insurance").prepare().manifest
    assert "insurance" not in [feature.name for feature in manifest.static]
    assert manifest.notes == ("my_insurance is blank in every row, and is left out.",)


def test_urine_as_a_mean_and_as_a_sum_are_not_taken_for_each_other(tmp_path):
    def prepared(name, declared=""):
        export = Export(tmp_path / name).edit("mapping.yaml", "heart_rate: pulse", "urine: pulse")
        return export.edit("mapping.yaml", "new_channels:", f"new_channels:{declared}").prepare()

    summed = prepared("new")
    mean = prepared("old", "\n  urine: {unit: mL, normal: 80, low: 0, high: 12000}")
    assert [own.read()["urine"][0][-1].as_py() for own in (summed, mean)] == [196, 98]
    # The mean is stored just as format 1 stored it.
    assert "summed" not in (mean.path / "manifest.json").read_text()
    assert [own.manifest.format_version for own in (summed, mean)] == [2, 1]
    for own, other, learned in ((mean, summed, "mean .*new_channels"), (summed, mean, "sum")):
        assert check_compatible(own.manifest, own, [InputSettings()]) == []
        assert check_compatible(own.manifest, other, [InputSettings(channels=["crp"])]) == []
        with pytest.raises(UserError, match=f"its urine is .* the model learned the {learned}"):
            check_compatible(own.manifest, other, [InputSettings()])

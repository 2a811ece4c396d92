import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rra_ray import UserError
from rra_ray.config.train import InputSettings
from rra_ray.data.features import encode, select_columns
from rra_ray.data.folds import FoldPlan, StayIndex
from rra_ray.data.schema import Schema


def random_stays(seed, count=400):
    generator = np.random.default_rng(seed)
    return pa.table(
        {
            "stay_id": [f"s{index}" for index in range(count)],
            "patient_id": [f"p{index}" for index in generator.integers(count, size=count)],
            "label": (generator.random(count) < 0.15).astype(np.int8),
        }
    )


@given(st.integers(0, 1000), st.integers(2, 8))
def test_folds_are_stratified_grouped_and_blind_to_row_order(seed, count):
    stays = random_stays(seed)
    stay_index = StayIndex(stays)
    folds = stay_index.folds(FoldPlan(count, seed))
    patients = stay_index.table["patient_id"].to_numpy()
    assert sorted(np.concatenate([fold.validation for fold in folds])) == list(range(400))
    for fold in folds:
        assert len(fold.train) + len(fold.validation) == 400
        assert not set(patients[fold.train]) & set(patients[fold.validation])
    assert np.ptp([stay_index.labels[fold.validation].sum() for fold in folds]) <= 3
    shuffled = StayIndex(stays.take(np.random.default_rng(0).permutation(400)))
    assert list(shuffled.folds(FoldPlan(count, seed))[0].validation) == list(folds[0].validation)


def test_too_few_positives_are_refused():
    with pytest.raises(UserError, match="too small for folds: 5"):
        StayIndex(random_stays(0, 12)).folds(FoldPlan(5, 0))


SCHEMA = Schema(
    hours=5,
    static=[{"name": "age"}, {"name": "sex", "categories": ["F", "M"]}],
    channels=[{"name": "pulse", "normal": 86}],
    codes=["a", "b"],
)
STAYS = pa.table(
    {
        "age": [70.0, None, 50.0],
        "sex": ["M", "unseen", None],
        "pulse": pa.array(
            [[None, 60, None, 90, None], [None] * 5, [None, None, None, 120, None]],
            pa.list_(pa.float32()),
        ),
        "codes": [["b", "unseen", "a"], None, ["a"]],
    }
)


def test_gaps_fill_forward_then_backward_then_with_the_normal_value():
    features = encode(STAYS, SCHEMA, InputSettings(codes=True))
    assert features.values_BTC[..., 0].tolist() == [[60, 60, 60, 90, 90], [86] * 5, [120] * 5]
    assert features.measured_BTC[0, :, 0].tolist() == [False, True, False, True, False]
    np.testing.assert_array_equal(features.static_BS, [[70, 1], [np.nan] * 2, [50, np.nan]])
    assert features.codes_BK.tolist() == [[2, 1], [0, 0], [1, 0]]


def test_hours_left_out_do_not_leak_through_filling():
    first = encode(STAYS, SCHEMA, InputSettings(first_hours=3)).values_BTC[..., 0]
    last = encode(STAYS, SCHEMA, InputSettings(last_hours=3)).values_BTC[..., 0]
    assert first[2].tolist() == [86] * 3
    assert last[0].tolist() == [90] * 3


def test_an_unknown_channel_names_the_nearest():
    with pytest.raises(UserError, match=r"inputs.drop.*'puls'.*'pulse'"):
        encode(STAYS, SCHEMA, InputSettings(drop="puls"))


def test_a_set_stands_for_those_of_its_members_that_the_dataset_has():
    def selected(names, **inputs):
        schema = Schema(
            hours=1,
            static=[{"name": name} for name in ("age", "icu_hours", "charlson")],
            channels=[{"name": name, "normal": 0} for name in names.split()],
        )
        columns = select_columns(schema, InputSettings(**inputs))
        return " ".join(column.name for column in (*columns.static, *columns.channels))

    wide = "heart_rate lactate urine mine"
    assert selected(wide, channels=["rra", "labs"], drop="history") == "age heart_rate lactate"
    assert selected(wide, drop=["comorbidities", "labs"]) == "age icu_hours heart_rate urine mine"
    assert selected("labs lactate", drop="labs", demographics=False) == "lactate"
    with pytest.raises(UserError, match="no column of the set 'treatments'"):
        selected("heart_rate", drop="treatments")
    with pytest.raises(UserError, match=r"no 'lab'.*'labs'"):
        selected(wide, channels="lab")

"""What every entry of the registry owes its users, a newly added one included."""

import re
from pathlib import Path

import numpy as np
import pytest

from rra_ray import UserError, prepare
from rra_ray.config.train import InputSettings
from rra_ray.data import sources
from rra_ray.data.features import encode
from rra_ray.data.sources.registry import SOURCES, Source
from tests.data import made_up_meds as meds
from tests.data import made_up_mimic as mimic
from tests.data.made_up_export import EXAMPLES

GUIDE = (Path(__file__).parents[2] / "docs" / "contributing.md").read_text("utf-8")


def made_up_mimic(folder, version):
    readings = [mimic.chart(mimic.HEART_RATE, mimic.at(3, "09:30"), 80)]
    mimic.write(folder, mimic.tables([mimic.Stay(1)], readings, version=version))


SAMPLES = {
    "mimic3": lambda folder: made_up_mimic(folder, 3),
    "mimic4": lambda folder: made_up_mimic(folder, 4),
    "meds": lambda folder: meds.write(folder, meds.events()),
    "eicu": {
        "patient.csv": "patientunitstayid,uniquepid,patienthealthsystemstayid,gender,age,ethnicity,"
        "hospitaladmitoffset,unitdischargeoffset,hospitaldischargeoffset,hospitaldischargestatus,"
        "unitdischargestatus,unitstaytype\n1,2,3,Male,60,Asian,0,600,900,Alive,Alive,admit",
        "nurseCharting.csv": "patientunitstayid,nursingchartoffset,nursingchartcelltypevalname,"
        "nursingchartvalue\n1,590,Heart Rate,80",
        "lab.csv": "patientunitstayid,labresultoffset,labname,labresult",
    },
    "physionet2012": {
        "set-a/1.txt": "Time,Parameter,Value\n00:00,Age,54\n00:07,HR,80\n",
        "Outcomes-a.txt": "RecordID,In-hospital_death\n1,0\n",
    },
    "table": {file.name: file.read_text("utf-8") for file in (EXAMPLES / "table").iterdir()},
    "simulated": None,
    "toy": {
        "stays.csv": "stay,patient,start,end,death\nA,1,2024-01-01 08:00,2024-01-02 09:00,\n"
        "B,1,2024-01-09 08:00,2024-01-10 09:00,",
        "pulse.csv": "stay,time,pulse\nA,2024-01-02 08:30,80",
    },
}


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Prepares a source's sample, with the guide's toy source added as the guide says."""
    section = GUIDE.partition("## Adding a source")[2]
    file, line = re.findall(r"```python\n(.*?)```", section, re.DOTALL)[:2]
    (tmp_path / "toy.py").write_text(file)
    monkeypatch.setattr(sources, "__path__", [*sources.__path__, str(tmp_path)])
    monkeypatch.setitem(SOURCES, "toy", eval(f"{{{line}}}", {"Source": Source})["toy"])

    def build(name, **options):
        sample, raw = SAMPLES[name], tmp_path / "raw"
        if callable(sample):
            sample(raw)
        for file, text in sample.items() if isinstance(sample, dict) else ():
            (raw / file).parent.mkdir(parents=True, exist_ok=True)
            (raw / file).write_text(text, "utf-8")
        options |= {"path": raw} if sample else {"stays": 20}
        return prepare(name.upper(), out=tmp_path / "out", **options)

    return build


@pytest.mark.parametrize("name", [*SOURCES, "toy"])
def test_a_source_gives_what_was_asked_for_and_what_a_model_reads(build, name):
    dataset = build(name, channels="heart_rate", hours=6)
    manifest, stays = dataset.manifest, dataset.read()
    ids = stays["stay_id"].to_pylist()
    assert (manifest.source, manifest.flow[-1].stays) == (name, len(ids))
    assert ids == sorted(set(ids))
    assert set(stays["label"].to_pylist()) <= {0, 1}
    features = encode(stays, manifest.columns, InputSettings())
    assert features.values_BTC.shape == (len(ids), 6, 1)
    assert 60 < np.median(features.values_BTC[features.measured_BTC]) < 110
    assert build(name, channels="heart_rate", hours=6).manifest == manifest
    with pytest.raises(UserError, match="no channel or set 'pulse'"):
        build(name, channels="pulse")


def test_a_new_source_gets_labels_and_its_options_checked(build):
    assert build("toy").read()["outcome"].to_pylist() == ["return", None]
    with pytest.raises(UserError, match="seed applies to simulated, not toy"):
        build("toy", seed=1)

"""An output replaces only a file of its own kind."""

import io
from xml.etree import ElementTree

import pytest
from PIL import Image

import rra_ray
from rra_ray import UserError
from rra_ray.commands.output_files import RISKS
from rra_ray.study.uses import read_uses


@pytest.mark.parametrize(
    "mine",
    [
        "stay_id,sofa\n1,4\n",
        "stay_id,risk,flagged,label_name,my_notes\n1,0.1,0,x,seen\n",
        "stay_id,risk,flagged,label_name,reason_1\n1,0.1,0,x,my guess\n",
        "stay_id,risk,flagged,label_name,reason_1,direction_1,effect_1,my_notes\n",
    ],
)
def test_predict_leaves_another_table_alone(unscored, cohort, tmp_path, mine):
    (out := tmp_path / "risks.csv").write_text(mine)
    with pytest.raises(UserError, match="is not a table of risks"):
        rra_ray.predict(unscored, cohort, out=out)
    assert out.read_text() == mine
    assert not read_uses(unscored)


def test_predict_replaces_an_empty_file_and_its_own(unscored, cohort, tmp_path):
    (out := tmp_path / "risks.csv").touch()
    rra_ray.predict(unscored, cohort, out=out)
    whole = out.read_text()
    out.write_text(whole[:200])
    rra_ray.predict(unscored, cohort, out=out, reasons=2)
    rra_ray.predict(unscored, cohort, out=out)
    assert out.read_text() == whole


def test_a_file_that_appears_during_the_work_is_left_alone(tmp_path):
    (out := RISKS.destination(tmp_path / "risks.csv")).write_text("mine")
    with pytest.raises(UserError, match="Choose another name"):
        RISKS.write(out, b"")


def test_traces_replace_only_traces(finished, unscored, tmp_path, undrawn):
    drawn = (finished.path.parent / "traces.svg").read_bytes()
    assert ElementTree.fromstring(drawn).tag.endswith("svg")
    chart = next(finished.files.report.rglob("*.svg")).read_bytes()
    (out := tmp_path / "figure.png").write_bytes(chart)
    with pytest.raises(UserError, match="is not a figure of traces"):
        rra_ray.explain(unscored, traces=out)
    assert out.read_bytes() == chart
    out.write_bytes(drawn)
    rra_ray.explain(unscored, variant="logistic", stays=100, traces=out)
    Image.open(io.BytesIO(out.read_bytes()), formats=["PNG"]).load()

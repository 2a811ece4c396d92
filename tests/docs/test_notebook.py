"""The example notebook in a real kernel, and what it leaves for another process."""

import json
import subprocess
import sys

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient
from traitlets.config import Config

from tests.docs.examples import ROOT

NOTEBOOK = ROOT / "examples/notebook.ipynb"


def test_the_examples_are_short_and_store_no_output():
    assert not any(cell.get("outputs") for cell in json.loads(NOTEBOOK.read_text())["cells"])
    for script in ("sepsis.py", "diabetes.py"):
        assert sum(map(bool, (ROOT / "examples" / script).read_text().splitlines())) <= 15


@pytest.mark.ray
def test_the_notebook_runs_and_its_model_scores_in_another_process(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook, shown = nbformat.read(NOTEBOOK, 4), []
    notebook.cells.append(nbformat.v4.new_code_cell("print(*model.predict(series, static=static))"))

    class Client(NotebookClient):
        def process_message(self, msg, *others):
            shown.append(msg["content"].get("data", {}).get("text/html", ""))
            return super().process_message(msg, *others)

    config = Config(KernelManager={"transport": "ipc", "ip": str(tmp_path / "kernel")})
    Client(notebook, config=config).execute(cwd=str(tmp_path))
    for words in ("<progress value=", "Hours measured", "Paired differences", "Calibration slope"):
        assert words in "".join(shown)

    (study,) = (tmp_path / "runs").iterdir()
    assert set(pd.read_csv(study / "trials.csv")["status"]) == {"finished"}
    words = ["predict", study, "simulated-arrays", "--out", "risks.csv", "--trust-code"]
    main = "from rra_ray.cli import main; main()"
    subprocess.run([sys.executable, "-c", main, *words], cwd=tmp_path, check=True)
    in_memory = [
        float(risk) for output in notebook.cells[-1].outputs for risk in output.text.split()
    ]
    assert pd.read_csv(tmp_path / "risks.csv")["risk"].tolist() == pytest.approx(in_memory)
    assert json.loads((study / "model/model.json").read_text())["variant"] == "mine"

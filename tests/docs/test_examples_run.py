"""The manual's examples, run on one tiny study. Those that need real data are only parsed."""

import re
import shlex
import shutil
import sys
from contextlib import chdir
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import rra_ray
from rra_ray.cli import main
from rra_ray.config.space_file import load_space
from rra_ray.search.driver_process import run_driver
from rra_ray.search.preflight import check_models
from tests.commands.building import train_study
from tests.docs.examples import ROOT, blocks, commands_in, parse, spans
from tests.notebook import new_kernel

TINY = {
    **{"folds": 2, "trials": 1, "train.max_epochs": 1, "asha": "null"},
    **{"model.width": 8, "model.heads": 2, "model.layers": 1},
    **{f"variants.{name}": "null" for name in ("saf", "cgrn", "cgrn_sa")},
}
RUNS_HERE = re.compile(
    r"prepare (simulated|table examples/)|(evaluate|explain|report|predict|copy|schema) "
)
ELSEWHERE = re.compile(r"://|--address|address=")
"""An example that names a bucket or a cluster is never run."""
ON_A_STUDY = ("evaluate", "explain", "report", "predict")
NEEDS_A_STUDY = re.compile(r'"runs/|\b(tune|dry_run)\(')
# The recipes of contributing.md are parts of the package, run by test_sources and test_new_kind.
PYTHON = [block for block in blocks("python") if block.page != "docs/contributing.md"]


def local(examples):
    return [example for example in examples if not ELSEWHERE.search(example.text)]


def distinct_commands():
    """The first example of each set of options."""
    found = {}
    for example in local(commands_in([*blocks("sh", "bash", ""), *spans()])):
        if RUNS_HERE.match(example.text) and "[" not in example.text and parse(example)[1]:
            words = example.text.split()
            command = words[:2] if words[0] == "prepare" else words[:1]
            found.setdefault((*command, *(w for w in words if w.startswith("--"))), example)
    return list(found.values())


def search_here(request, *others):
    """Without Ray, which the tutorial's test starts."""
    if request.dry_run:
        return run_driver(request, *others)
    return train_study(rra_ray.Study(request.study, trust_code=True), request.dataset)


def run(*words):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    """The README's search, cut down, with stand-ins for the reader's files."""
    folder = tmp_path_factory.mktemp("manual")
    data = rra_ray.prepare("simulated", out=folder / "data", stays=300, hours=6)
    other = rra_ray.prepare("simulated", out=folder / "other", stays=200, hours=6, seed=1)
    for own, split in ((data, "test"), (other, None)):
        stays = own.read(split, ["stay_id", "age"]).to_pandas()
        stays.to_csv(own.path.with_suffix(".csv"), index=False)
    shown = local(commands_in(blocks("sh")))
    searches = [command for command in shown if re.match(r"tune \S*fusion.*--data", command.text)]
    budget = [f"--set={key}={value}" for key, value in TINY.items()]
    with chdir(ROOT), pytest.MonkeyPatch.context() as patch:
        patch.setattr("rra_ray.commands.tune.run_driver", search_here)
        patch.setattr("rra_ray.reporting.build.export", lambda *_: {"svg": b""})
        # The last of two values wins.
        run(*shlex.split(searches[0].text), *budget, "--data", data.path, "--out", folder / "study")
    return SimpleNamespace(study=folder / "study", data=data.path, other=other.path)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch, undrawn):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rra_ray.commands.tune.run_driver", search_here)


@pytest.mark.parametrize("example", distinct_commands(), ids=str)
def test_a_command_runs(example, request):
    command, given = parse(example)
    stand_ins = {}
    if command.name in ON_A_STUDY:
        manual = request.getfixturevalue("manual")
        scored = manual.other if given.get("data") else manual.data
        files = {"study": manual.study, "scores": scored.with_suffix(".csv")}
        files |= dict.fromkeys(("data", "dataset"), manual.other)
        stand_ins = {given.get(name): file for name, file in files.items()}
    assert run(*(stand_ins.get(word, word) for word in shlex.split(example.text)))


def on_the_manuals_study(code, manual, monkeypatch):
    def on_the_study(search):
        def call(space, data=None, *, overrides=None, **options):
            load_space(space, overrides)
            tiny = {key: None if value == "null" else value for key, value in TINY.items()}
            return search(
                "fusion", manual.data, **options | {"overrides": tiny, "out": manual.study}
            )

        return call

    for name in ("tune", "dry_run"):
        monkeypatch.setitem(vars(rra_ray), name, on_the_study(getattr(rra_ray, name)))
    code = re.sub(r'"runs/[^"]*"', repr(str(manual.study)), code)
    return code.replace('"new-stays"', repr(str(manual.other)))


@pytest.mark.parametrize("block", local(PYTHON), ids=str)
def test_a_python_block_runs(block, request, monkeypatch):
    code, prepare = block.text, rra_ray.prepare

    def without_real_data(source, *path, **options):
        if source not in ("simulated", "table"):
            pytest.skip(f"needs {source} data")
        return prepare(source, *path, **options)

    if NEEDS_A_STUDY.search(code):
        code = on_the_manuals_study(code, request.getfixturevalue("manual"), monkeypatch)
    monkeypatch.setitem(vars(rra_ray), "prepare", without_real_data)
    new_kernel(monkeypatch)(code)


def test_the_own_model_examples_build_and_score(simulated, tmp_path, monkeypatch):
    for block in blocks("python", "yaml"):
        if name := re.match(r"# (\w+\.(py|yaml))\n", block.text):
            (tmp_path / name[1]).write_text(block.text)
    before = set(sys.modules)
    for file in (*tmp_path.glob("*.yaml"), tmp_path / "examples/own_model.yaml"):
        monkeypatch.syspath_prepend(file.parent)
        check_models(load_space(file, demo=True).space, simulated)
    own = {file.stem for file in tmp_path.glob("*.py")}
    assert own and own <= set(sys.modules) - before
    for name in (*own, "own_parts"):
        del sys.modules[name]

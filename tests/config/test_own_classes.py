"""Classes given as objects, and search spaces given as dicts."""

import pkgutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from sklearn.ensemble import ExtraTreesClassifier

from rra_ray import UserError
from rra_ray.config.own_classes import as_settings, module_file
from rra_ray.config.own_files import import_paths
from rra_ray.config.space_file import load_space
from tests.notebook import new_kernel

IMPORTS = """
import functools, xml.dom.minidom, torch, torch.nn.functional as F
from dataclasses import dataclass
from torch import nn, relu
"""
CONSTANTS = "WIDTH = len('abc')\nSIZES, MODE = [2, 3], 'x'\nKIND = torch.float32\nsecret = ['p17']"
HELPERS = """
@functools.cache
def doubled(x): return 2 * x
act = lambda x: relu(x) + F.gelu(x)
@dataclass
class Shape:
    width: int = WIDTH
class Base(nn.Module):
    def child(self): return Net
"""
NET = """
class Net(Base):  # A comment
    @torch.no_grad()
    def forward(self, x, *, scale=WIDTH):
        text = xml.dom.minidom.parseString("<a/>").firstChild.tagName + MODE
        return act(x.to(KIND)) * doubled(Shape().width) * scale * sum(SIZES) * len(text)
"""


@pytest.fixture
def run(monkeypatch):
    return new_kernel(monkeypatch)


def source(path):
    return module_file(path.partition(":")[0])


def test_a_class_takes_its_helpers_along_and_nothing_else(run):
    net = run(IMPORTS, CONSTANTS, HELPERS, NET).Net
    path, x = as_settings(net), torch.ones(2)
    assert torch.equal(pkgutil.resolve_name(path)()(x), net()(x))
    code = source(path).read_text()
    assert "p17" not in code and "import xml.dom.minidom" in code


def test_the_name_follows_the_code_and_not_the_kernel(monkeypatch):
    def name(*cells):
        return as_settings(new_kernel(monkeypatch)(IMPORTS, *cells).Net)

    first = name(CONSTANTS, HELPERS, NET)
    assert first == name("other = 1", CONSTANTS, HELPERS, NET.replace("A comment", "B"), NET)
    edits = [("'abc'", "'abcd'"), ("2 * x", "3 * x"), ("* scale", "/ scale"), ("[2, 3]", "[2, 4]")]
    edited = {name(*(cell.replace(*e) for cell in (CONSTANTS, HELPERS, NET))) for e in edits}
    assert len(edited - {first}) == len(edits)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["X = torch.ones(3)", "class Net:\n def f(self): return X"], "uses X .of type Tensor"),
        (["ids = list('ab')", "class Net:\n def f(self): return ids"], "uses ids"),
        (["ids = []", "ids.append('p1')", "class Net:\n known = ids"], "uses ids"),
        (["who = 'p' + str(1)", "def f(): return who", "class Net:\n g = f"], "uses who"),
        (
            ["def make(X):\n class Net:\n  def f(s): return X\n return Net", "Net = make([1.5])"],
            "uses X",
        ),
        (["class Net:\n def f(self): ...", "Net.mean = torch.ones(3)"], r"Net\.mean is not"),
        (["w = 1", "class Net:\n def f(self, *, w=w): ...", "w = 2"], r"Net\.f is not"),
        (["Net = type('Net', (), {})"], "source of Net cannot be found"),
        (["Net = nn.Linear(1, 1)"], "give the class Linear itself"),
    ],
)
def test_data_and_what_the_text_would_miss_are_refused_by_name(run, cells, message):
    with pytest.raises(UserError, match=message):
        as_settings(run(IMPORTS, *cells).Net)


def test_classes_from_one_factory_keep_their_own_numbers(run):
    factory = "def make(n):\n class Net:\n  def f(self): return n\n return Net"
    paths = as_settings(run(factory, "nets = [make(1), make(2.5)]").nets)
    assert [pkgutil.resolve_name(path)().f() for path in paths] == [1, 2.5]


def test_a_script_gives_the_same_name_in_each_process(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "from rra_ray.config.own_classes import as_settings\nimport json, re, math\n"
        "A, B = 'a', (1, 2)\nclass Base:\n def f(self): return A, B, json, re, math\n"
        "class Net(Base): ...\nprint(as_settings(Net))"
    )
    names = {subprocess.check_output([sys.executable, script], text=True) for _ in range(2)}
    assert len(names) == 1 and names.pop().endswith(":Net\n")


def test_a_dict_is_read_as_its_file_would_be(tmp_path):
    (file := tmp_path / "search.yaml").write_text(
        "model: {kind: 'sklearn.ensemble:ExtraTreesClassifier'}\nfolds: 3\n"
        "search: {model.options.max_depth: {choice: [2, 3]}}"
    )
    space = {
        "model.kind": ExtraTreesClassifier,
        "folds": np.int64(3),
        "search": {"model.options.max_depth": {"choice": np.arange(2, 4)}},
    }
    assert load_space(space).space == load_space(file).space
    with pytest.raises(UserError, match="unknown key 'fold'"):
        load_space({"fold": 3})
    with pytest.raises(UserError, match="not a list"):
        load_space([])


def test_a_class_among_the_options_is_refused():
    search = {"model.options.estimator": {"choice": [ExtraTreesClassifier]}}
    with pytest.raises(UserError, match="is ExtraTreesClassifier, but options hold only"):
        load_space({"model.kind": "sklearn.ensemble:BaggingClassifier", "search": search})


def test_a_part_is_known_though_the_first_kind_searched_has_none():
    search = {
        "model.kind": {"choice": ["lstm", "smtaformer"]},
        "model.temporal": {"choice": ["gru", "mine:Encoder"]},
    }
    assert import_paths(load_space({"search": search}).space) == ["mine:Encoder"]

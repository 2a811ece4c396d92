"""Search spaces as people save and type them give the clean result, or name the cause."""

import pytest

from rra_ray import UserError
from rra_ray.config.space_file import load_space, parse_overrides

CLEAN = """\
name: étude
train:
  lr: 0.001
variants:
  a: {model.layers: 1, model.width: 8}
"""
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9))


@pytest.fixture
def load(tmp_path):
    def load(content, *assignments):
        file = tmp_path / "mon étude.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_space(file, parse_overrides(assignments)).space

    return load


SAME = {
    "exponent": CLEAN.replace("0.001", "1E-3"),
    "quoted number": CLEAN.replace("0.001", "'1e-3'"),
    "Notepad": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": CLEAN.encode("utf-16"),
    "tabs before values": CLEAN.replace(": ", ":\t").replace(", ", ",\t"),
    "tabs before comments": CLEAN.replace("\n", "\t\t# why\n"),
    "trailing tabs": CLEAN.replace("\n", " \t\n\t\r\n") + "\t",
    "bare headings": f"---\n{CLEAN}model:\n  # width: 8\nsearch:\nasha:\ndemo:\n",
    "merge key": CLEAN.replace("model.layers: 1", "<<: {model.layers: 1, model.width: 4}"),
}


@pytest.mark.parametrize("spelling", SAME)
def test_another_spelling_gives_the_same_space(load, spelling):
    assert load(SAME[spelling]) == load(CLEAN)


def test_names_stay_text(load):
    names = ["no", "None", "null", "007", "1.10", "1e-3", "true"]
    space = load("variants:\n" + "".join(f"  {name}:\n" for name in names))
    assert (space.name, list(space.variants)) == ("mon étude", names)
    assert [load("folds: 2", f"name={name}").name for name in names[:2]] == names[:2]


def test_set_reaches_a_variant_with_dots_in_its_name(load):
    space = load("variants: {v1: , v1.5: , v2.5: }", "variants.v1.5.train.lr=1", "variants.v2.5=~")
    assert {name: arm.changes for name, arm in space.variants.items()} == {
        "v1": {},
        "v1.5": {"train.lr": 1},
    }


def test_a_home_folder_is_expanded(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "mine.yaml").write_text("folds: 3")
    assert load_space("~/mine.yaml").space.folds == 3


REFUSED = {
    "line 2 repeats the key 'folds'": "folds: 3\nfolds: 4",
    "model.layers is set twice": "variants: {a: {model.layers: 1, model: {layers: 3}}}",
    "choice lists 0.001 more than once": "search: {train.lr: {choice: [1e-3, 0.001]}}",
    "line 2 has a tab": "train:\n\tlr: 1e-3",
    "line 3 has a tab": "train:\n  lr: 1e-3\n  \tpatience: 2",
    "save it as UTF-8": CLEAN.encode("cp1252"),
    "asha is 'none'.*write null": "asha: none",
    "undersample is 'None'.*write null": "train: {undersample: None}",
    "lr is '0,001'.*decimal point": "train:\n  lr: 0,001",
    "folds is empty": "folds:",
    "'Folds'.*'folds'": "Folds: 3",
    "train.class_weight is 'Balanced'.*'balanced'": "train: {class_weight: Balanced}",
    "choice is 3. It must be a list": "search: {train.lr: {choice: 3}}",
    "variants is .* must hold `key: value`": "variants: [a, b]",
    "(?s)not valid YAML.*at line 1": "folds: [",
    "must hold": "",
    "(?s)not valid YAML.*python/name": "a: !!python/name:os.getcwd",
    "nested more than 20": "a: " + "[" * 5000,
    "line 1 is nested more than": "a: &a [*a]",
    "100,000 values": BOMB,
    "larger than the limit": "#" * 1_000_001,
    "folds is 101": "folds: 101",
    "at most 500": "variants:\n" + "".join(f"  v{n}:\n" for n in range(501)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_doubtful_file_is_refused_with_its_cause(load, message):
    with pytest.raises(UserError, match=message) as refusal:
        load(REFUSED[message])
    assert len(str(refusal.value)) < 400


def test_the_last_set_wins_unless_that_would_lose_other_settings(load):
    assert load(CLEAN, "train.lr=1", "train={lr: 2}", "train.lr = 3").train.lr == 3
    with pytest.raises(UserError, match="gives train twice"):
        load(CLEAN, "train={lr: 1}", "train={patience: 2}")

import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import docx
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import rra_ray
from rra_ray.reporting.blocks import Table
from rra_ray.reporting.latex import as_latex
from rra_ray.reporting.search import setting_effects
from rra_ray.storage import write_atomically
from tests.commands.building import BLIND, LOGISTIC, build_study
from tests.reporting.odd_names import ODD_NAMES


def table(study, name):
    return pd.read_csv(study.path / "report" / "tables" / f"{name}.csv")


def test_the_ablation_table_equals_the_folds_file(finished):
    for split in ("validation", "test"):
        shown = table(finished, f"variants-{split}").set_index("Model")
        for variant, trial in finished.best_trials().items():
            folds = finished.folds
            own = folds[(folds["trial"] == trial.first.trial) & (folds["split"] == split)]
            expected = own[["auc", "accuracy", "precision", "recall", "brier"]].mean().tolist()
            found = shown.loc[variant, ["AUC", "Accuracy", "Precision", "Recall", "Brier"]].tolist()
            assert found == pytest.approx(expected, abs=1e-4)


def test_every_file_names_the_outcome_and_none_a_stay_or_a_path(finished):
    files = [finished.path / "report.html", *(finished.path / "report").rglob("*.*")]
    assert {file.suffix for file in files} >= {".csv", ".docx", ".tex", ".svg", ".pdf"}
    for file in (file for file in files if file.suffix != ".pdf"):
        word = file.suffix == ".docx"
        text = docx.Document(file).element.xml if word else file.read_text()
        assert "SIMULATED" in text, file
        assert "sim0-" not in text
        assert str(finished.path.parent) not in text


def test_subgroups_have_no_small_cell_and_leave_none_over(finished, cohort):
    groups = table(finished, "subgroups-validation")
    assert {"Age band", "Sex", "Ethnicity", "Insurance"} <= set(groups["By"])
    assert min(groups["Positive"].min(), (groups["Stays"] - groups["Positive"]).min()) >= 11
    positives = sum(cohort.read("development")["label"].to_pylist())
    assert set(groups.groupby("By")["Positive"].sum()) == {positives}
    assert set(table(finished, "outcomes-validation")["Outcome"]) == {"ICU return", "death"}


def test_a_setting_is_judged_at_an_epoch_that_pruned_trials_reached(searched):
    runs = [run for run in searched.runs.values() if run.variant == "network"]
    (effect,) = setting_effects(searched, runs)
    assert effect.epoch == 1
    gap = runs[0].epochs[0].score - runs[1].epochs[0].score
    assert effect.effects.tolist() == pytest.approx([gap / 2, -gap / 2])


def test_before_evaluate_it_is_marked_optimistic_and_needs_no_torch(unscored):
    code = (
        "import rra_ray.reporting.build as build, rra_ray, sys\n"
        "build.export = lambda *_: {'svg': b''}\n"
        "rra_ray.report(sys.argv[1]); print({'torch', 'ray'} & {*sys.modules})"
    )
    command = [sys.executable, "-c", code, unscored.path]
    assert subprocess.check_output(command, text=True).strip() == "set()"
    page = (unscored.path / "report.html").read_text()
    assert "Provisional finding" in page
    assert "figures are optimistic" in page
    assert "The test split has not been scored." in page


def test_nested_verdicts_rest_on_the_outer_predictions(cohort, tmp_path, undrawn):
    published = {"published": {"auc": 0.7}}
    variants = {"logistic": LOGISTIC | published, "blind": BLIND}
    study = build_study(tmp_path / "study", cohort, variants=variants, outer_folds=3, seeds=2)
    page = rra_ray.report(study).read_text()
    assert "and outperformed blind by 0." in page
    assert "This rests on the outer folds" in page
    assert "published figures" not in page, "they belong to another cohort"
    outer = study.predictions.query("split == 'outer'")
    fits = outer[outer["trial"].str.startswith("logistic")].groupby(["trial", "seed", "fold"])
    aucs = [roc_auc_score(fit["label"], fit["risk"]) for _, fit in fits]
    assert len(aucs) == 18
    assert table(study, "variants-outer")["AUC"][0] == pytest.approx(sum(aucs) / 18, abs=1e-4)


def test_published_figures_appear_on_their_own_cohort(simulated, tmp_path, undrawn):
    dataset = rra_ray.Dataset(simulated.path)
    dataset.manifest = dataset.manifest.model_copy(update={"source": "mimic3", "cohort": "rra"})
    variants = {"logistic": LOGISTIC | {"published": {"auc": 0.603}}}
    study = build_study(tmp_path / "study", dataset, variants=variants)
    rra_ray.report(study)
    ours, theirs = table(study, "published")["AUC"]
    assert (ours, theirs) == (pytest.approx(study.winner.auc, abs=1e-4), 0.603)


def test_a_tiny_study_of_one_variant_with_codes_and_no_dataset(tmp_path):
    data = rra_ray.prepare("simulated", out=tmp_path / "data", stays=70, hours=2)
    study = build_study(tmp_path / "s", data, model={"kind": "logistic"}, inputs={"codes": True})
    shutil.rmtree(data.path)
    page = rra_ray.report(study).read_text()
    for words in (
        "logistic regression predicted simulated return",
        "assigned after discharge",
        "out of reach",
    ):
        assert words in page
    assert not re.search(r"\bnan\b", page)
    assert "Accuracy" not in table(study, "variants-validation")


def test_names_stay_text_in_every_format(oddly_named):
    folder = oddly_named.path / "report"
    assert "<script" not in (oddly_named.path / "report.html").read_text()
    assert table(oddly_named, "variants-validation")["Model"][0] == f"'{ODD_NAMES[0]}"
    latex = (folder / "tables/variants-validation.tex").read_text()
    assert r"\_a\textbar{}b \$\textbackslash{}frac\$ \& 50\% \{x\}" in latex
    assert r"\_a\|b \$\\frac\$" in (folder / "tables/variants-validation.md").read_text()
    assert ODD_NAMES[1] in ElementTree.parse(folder / "figures/roc.svg").getroot().itertext()


def test_latex_spells_out_signs_and_breaks_ligatures():
    latex = as_latex(Table("t", "T", [{"Model": "λ≥Δ --é 模"}]), "death")
    assert r"$\lambda$$\geq$$\Delta$ -{}-é \ifdefined\Umathchar{}模\else{[U+6A21]}\fi{}" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on PATH")
def test_every_latex_table_compiles(finished, oddly_named, tmp_path):
    signs = "".join(map(chr, [*range(0x400), *range(0x2000, 0x2300), 0x1F600]))
    rows = [{"Model": signs[start : start + 80]} for start in range(0, len(signs), 80)]
    tables = [as_latex(Table("t", row["Model"], [row]), "death") for row in rows]
    tables.append(as_latex(Table("t", "Taller than a page", [{"Model": "a"}] * 80), "death"))
    for study in (finished, oddly_named):
        tables += [file.read_text() for file in (study.path / "report").rglob("*.tex")]
    (tmp_path / "all.tex").write_text(
        r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs,graphicx}"
        + "\\clearpage\n".join([r"\begin{document}", *tables, r"\end{document}"])
    )
    command = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert re.findall(rb"(?m)^!.*|Float too large.*", done.stdout) == []
    assert done.returncode == 0


def test_the_methods_count_the_events_of_every_scored_set(finished, cohort, tmp_path, undrawn):
    study = shutil.copytree(finished.path, tmp_path / "study")
    other = rra_ray.prepare("simulated", out=tmp_path / "far", stays=300, hours=6, seed=2)
    rra_ray.evaluate(study, other)
    methods = (study / "report/methods.txt").read_text()
    for words, stays in (("testing", cohort.read("test")), ("dataset far", other.read())):
        positives = sum(stays["label"].to_pylist())
        assert f"{words} ({len(stays)} stays, {positives} positive)" in methods


@pytest.mark.parametrize("name", ["explanation.json", "evaluation/test/record.json"])
def test_a_damaged_record_is_named(finished, tmp_path, name):
    path = shutil.copytree(finished.path, tmp_path / "study")
    (path / name).write_text("{")
    with pytest.raises(rra_ray.UserError, match=f"{name} is damaged"):
        rra_ray.report(path)


def test_a_report_keeps_the_users_files_and_says_which_hide_its_own(unscored, undrawn):
    mine = [unscored.path / "report" / name for name in ("tables/mine.csv", "methods.txt")]
    for file in mine:
        write_atomically(file, "mine")
    assert "report/methods.txt is your own" in rra_ray.report(unscored).read_text()
    assert [file.read_text() for file in mine] == ["mine", "mine"]


def test_own_labels_are_never_called_a_return(simulated, tmp_path, undrawn):
    simulated.read(columns=["stay_id", "label"]).to_pandas().to_csv(tmp_path / "own.csv")
    options = {"labels": tmp_path / "own.csv", "label_meaning": "delirium"}
    data = rra_ray.prepare("simulated", out=tmp_path / "data", stays=300, hours=12, **options)
    study = build_study(tmp_path / "study", data, variants={"logistic": LOGISTIC})
    rra_ray.report(study)
    page = (study.path / "report.html").read_text()
    assert "The outcome was delirium" in page
    assert "ICU return" not in page

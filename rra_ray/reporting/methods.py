"""The methods in words, from the study's settings: one statement for each topic."""

from rra_ray.analysis.verdict import listed, size_words
from rra_ray.config.distribution import Distribution
from rra_ray.config.kinds import KINDS
from rra_ray.config.objective import Objective
from rra_ray.config.relevance import reads
from rra_ray.config.train import TrainSettings, TrialSettings
from rra_ray.data.features import select_columns
from rra_ray.data.manifest import Manifest
from rra_ray.data.sources.registry import ARRAYS, source_named
from rra_ray.reporting.material import Material
from rra_ray.stats.bootstrap import resample_count
from rra_ray.stats.intervals import UNSEEN_SD
from rra_ray.stats.small_cells import count_words
from rra_ray.study.compatibility import window
from rra_ray.study.held_out import HeldOut
from rra_ray.study.run import Run
from rra_ray.study.summary import outcome_words
from rra_ray.study.uses import describe_uses

_SEARCHES = {"random": "random search", "grid": "grid search", "tpe": "TPE"}
_RULES = {"macro_f1": "macro F1", "f1": "F1", "youden": "Youden's index"}


def statements(material: Material) -> dict[str, str]:
    study = material.study
    manifest, versions = study.manifest, study.record.versions
    selected = _selected_runs(material)
    models = [(name, study.settings(run)) for name, run in selected]
    return {
        "data": _data(material),
        "outcome": f"The outcome was {outcome_words(study)}.",
        "predictors": " ".join(_predictors(material, *model) for model in models),
        "missing": _missing(manifest),
        "split": _split(material),
        "search": _search(material),
        "training": " ".join(_training(material, *own) for own in selected),
        "imbalance": " ".join(_imbalance(*model) for model in models),
        "output": _output(material),
        "statistics": _statistics(material) + _clinical_scores(material),
        "uses": _uses(material),
        "software": f"We used {', '.join(f'{name} {own}' for name, own in versions.items())}.",
    }


def _data(material: Material) -> str:
    manifest = material.study.manifest
    steps = [step.rule for step in manifest.flow[1:]] + ["With a label"] * bool(manifest.unlabelled)
    stays = "stays" if manifest.source == ARRAYS else "ICU stays"
    stays = "prediction times" if manifest.recipe.get("prediction_times") else stays
    words = f"We studied {material.size} {stays} from {source_named(manifest.database).title}"
    words += f", selected in these steps: {'; '.join(steps)}." if steps else "."
    if not manifest.recipe.get("patients_known", True):
        words += " No patient ids were given, so each stay counted as a patient of its own."
    return words


def _missing(manifest: Manifest) -> str:
    scaling = "any scaling was fitted on training stays only."
    if not manifest.channels:
        return f"There were no hourly series. No stay was left out for a missing input; {scaling}"
    normal = "median among development stays" if manifest.source == ARRAYS else "normal value"
    return (
        "Gaps in a channel were filled forward, then backward, and a channel never measured took "
        f"its {normal}; {scaling}"
    )


def _split(material: Material) -> str:
    manifest = material.study.manifest
    # Stays without a label may be on either side.
    held_back = manifest.stays - manifest.unlabelled - len(material.validation.stays)
    test_size = size_words(material.test) if material.test else f"{count_words(held_back)} stays"
    sides = f"to development ({size_words(material.validation)}) or testing ({test_size})."
    words = f"Patients were assigned by a hash of their id {sides}"
    if manifest.split:
        words = f"{manifest.split.method} Stays were thus assigned {sides}"
    return words + "".join(
        f" The models were also scored on the {own.title} ({size_words(own)})."
        for own in material.held_out
        if own.kind == "other"
    )


def _uses(material: Material) -> str:
    study = material.study
    others = (HeldOut(study, own.name).record for own in material.held_out if own.kind == "other")
    words = [describe_uses(study, record) for record in (None, *others)]
    return " ".join(filter(None, [material.headline.words if material.headline else "", *words]))


def _selected_runs(material: Material) -> list[tuple[str, Run]]:
    """What to call each of them, and its run in the search."""
    runs, card = material.validation.runs, material.card
    names = [member.variant for member in card.members] if card else list(runs)[:1]
    subject = "selected model" if len(names) == 1 else "stacked model {}"
    return [(subject.format(name), runs[name][0]) for name in names]


def _predictors(material: Material, name: str, settings: TrialSettings) -> str:
    inputs = settings.inputs
    columns = select_columns(material.study.manifest.columns, inputs)
    parts = [", ".join(feature.name for feature in columns.static)] if columns.static else []
    if columns.channels:
        kinds = [*["hourly values"] * inputs.chart, *["measurement masks"] * inputs.masks]
        names = ", ".join(channel.name for channel in columns.channels)
        first = "the stay's first " * (window(material.study.manifest) == "first")
        parts.append(f"{listed(kinds)} of {names} over {first}{columns.hours} hours")
    if columns.codes:
        known = material.study.manifest.source != ARRAYS
        parts.append("diagnosis codes" + ", which are assigned after discharge" * known)
    return f"The {name} read {'; '.join(parts)}."


def _search(material: Material) -> str:
    space = material.study.space
    count = len(space.variants)
    by_hospital = material.study.manifest.split_kind == "hospital"
    words = (
        f"We fitted {count} variant{'s' * (count > 1)} ({', '.join(space.variants)}) with "
        f"{space.folds}-fold cross-validation, stratified by outcome and grouped by "
        f"{'hospital, and so by ' * by_hospital}patient."
    )
    searched = {
        f"{key} {_range(values)}": None
        for variant in space.variants
        for key, values in space.searched_in(variant).items()
    }
    if searched:
        tried = {run.trial for run in material.study.runs.values() if run.outer_fold is None}
        words += (
            f" In {len(tried):,} trials of {_SEARCHES[space.method]} we varied "
            f"{'; '.join(searched)}, and kept each variant's finished trial with the "
            f"{'highest' if space.objective.sign > 0 else 'lowest'} mean validation "
            f"{space.objective.words}."
        )
    if searched and space.asha:
        words += (
            f" Within each variant, ASHA could stop trials from epoch {space.asha.grace_epochs} "
            f"on, with a reduction factor of {space.asha.reduction_factor}."
        )
    if space.seeds > 1:
        words += f" Each finished trial was fitted with {space.seeds} seeds."
    if space.outer_folds:
        words += f" The whole search was repeated within each of {space.outer_folds} outer folds."
    return words


def _range(values: Distribution) -> str:
    if values.choice:
        return f"among {', '.join(map(str, values.choice))}"
    low, high = values.extremes
    if values.integer:
        return f"among the integers from {low} to {high}"
    return f"from {low:g} to {high:g}{' on a log scale' * bool(values.loguniform)}"


def _training(material: Material, name: str, run: Run) -> str:
    settings = material.study.settings(run)
    model, train, hourly = settings.model, settings.train, material.study.manifest.channels
    share = (
        f" It was trained on a random {100 * train.fraction:g}% of the development patients, "
        "stratified by outcome, and validated on all."
    ) * (train.fraction < 1)
    if run.classical:
        options = ", ".join(f"{key}={value!r}" for key, value in model.options.items())
        kind = f"{model.kind} with {options}" if options and model.import_paths else model.kind
        return f"The {name} ({kind}) was fitted to summaries of its inputs.{share}"
    words = (
        f"The {name} ({model.kind}) {_recipe(train)} for at most {train.max_epochs} epochs, "
        f"stopping after {train.patience} without a better validation "
        f"{material.study.space.objective.words}.{_rates(train)}{share}"
    )
    if train.schedule == "cosine" and material.card and material.card.refit:
        words += " Its retraining followed the same rates, as far as the folds' median best epoch."
    if model.kind == "tandem":
        words += (
            f" It encodes each number as {model.ramps} ramps between training quantiles, and "
            "averages the logits of a network on each stay's summaries and, given channels, one "
            "on their sequence; each has its own loss."
        )
    pools = model.kind in KINDS and reads(model.kind, "model.hours_per_token")
    if hourly and pools and model.hours_per_token > 1:
        words += f" Its sequences were averaged over {model.hours_per_token} hours at a time."
    return words


def _recipe(train: TrainSettings) -> str:
    loss = f"focal loss (gamma {train.focal_gamma:g})" * (train.loss == "focal")
    decay = f", weight decay {train.weight_decay:g}" * bool(train.weight_decay)
    clip = f", gradients clipped to a norm of {train.grad_clip:g}" if train.grad_clip else ""
    return (
        f"minimised {loss or 'binary cross-entropy'} with Adam{'W' * (train.optimizer == 'adamw')} "
        f"(learning rate {train.lr:g}{decay}, batches of {train.batch_size}{clip})"
    )


def _rates(train: TrainSettings) -> str:
    warmup, phases = train.warmup_epochs, []
    if warmup:
        phases.append(f"rose linearly for {warmup:g} epoch{'s' * (warmup != 1)}")
    if train.schedule == "cosine":
        phases.append(f"fell along a cosine that would reach zero at epoch {train.max_epochs}")
    return f" The learning rate {' and then '.join(phases)}." * bool(phases)


def _imbalance(name: str, settings: TrialSettings) -> str:
    train, measures = settings.train, []
    if train.class_weight != 1:
        measures.append(f"positive stays were weighted ({train.class_weight})")
    if train.undersample:
        measures.append(f"{train.undersample:g} negative stays were drawn for each positive one")
    done = listed(measures) or "classes were neither weighted nor resampled"
    return f"In training the {name}, {done}."


def _output(material: Material) -> str:
    if not (card := material.card):
        return "No final model has been fitted yet."
    rule = card.settings.train.threshold
    how = (
        f"at the thresholds that maximised their {_RULES[rule]}"
        if isinstance(rule, str)
        else f"at an uncalibrated risk of {rule:g}, which was set beforehand"
    )
    words = f"The final model, {card.description}, was {card.origin}."
    if card.stacked or card.left_out:
        words += " Each variant's best trial was given a weight, fitted to the out-of-fold logits."
    if card.left_out:
        words += f" A small weight ruled out {listed(card.left_out)}."
    if card.stacked:
        words += " The stack is the weighted mean of its members' logits."
    if card.caveats:
        return (
            f"{words} Its calibration and its threshold of {card.threshold:.3f} were fitted to the "
            "pooled out-of-fold risks."
        )
    return (
        f"{words} Each fold's model was calibrated by a logistic regression on its validation "
        "stays. The final model was calibrated likewise on those out-of-fold logits, adjusted for "
        "how it differed from the fold models on development stays. Its threshold of "
        f"{card.threshold:.3f} was set to flag the share of stays that the fold models flagged "
        f"{how}."
    )


def _clinical_scores(material: Material) -> str:
    study = material.study
    own = study.manifest.scores
    words = (
        [f"The models were compared with {listed(list(own))} as at the window's end."]
        if own
        else []
    )
    if own and study.space.objective is Objective.LOG_LOSS:
        words.append(
            "Points have no log loss, so only the final model's held-out AUC was compared."
        )
    words += own.values()
    for findings in material.held_out:
        theirs = HeldOut(study, findings.name).record.scores.values()
        words += [f"In the {findings.title}, {one}" for one in theirs if one not in own.values()]
    return "".join(f" {sentence}" for sentence in words)


def _statistics(material: Material) -> str:
    primary = material.primary
    resamples = resample_count(primary.stays.patients(primary.stays.rows))
    caution = ", which also chose the models and are optimistic" * (primary.kind == "validation")
    objective, unseen = primary.evidence.objective, UNSEEN_SD * primary.evidence.unit
    unweighted = (
        ", taking it before calibration but after dividing the odds by any factor that class "
        "weights or undersampling had put on them"
    ) * (objective is Objective.LOG_LOSS)
    return (
        f"Results rest on the {primary.title}{caution}. We averaged the {objective.words} over "
        f"fits{unweighted}. Its 95% intervals are t intervals, with the variance from "
        f"{resamples:,} bootstrap resamples of "
        "patients plus any excess variance between fits, which was pooled across variants, and "
        "with Satterthwaite's degrees of freedom. No interval was wider than if the standard "
        f"deviation between fits were known to be {unseen:.2g} above the observed excess. "
        "Differences between models were paired on the same stays and Bonferroni-corrected. "
        "The final model's further measures are the AUPRC, Brier score, calibration slope and "
        "intercept, and net benefit."
    ) + " The bootstrap holds the hospitals fixed, so results in another may lie further off." * (
        material.study.manifest.split_kind == "hospital"
    )

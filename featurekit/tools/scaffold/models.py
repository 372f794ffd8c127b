"""The model of a first recipe, as source code: as many parts as help, and as the time allows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from featurekit.errors import quoted
from featurekit.scoring.goals import Goal
from featurekit.tools.scaffold.features import listed
from featurekit.tools.scaffold.survey import Roles

# In characters of text times predicted columns. One fk.Linear takes about 10 s for the first.
_HEAVY, _VERY_HEAVY = 100e6, 400e6


@dataclass(frozen=True)
class ModelLines:
    lines: list[str]
    model: str
    estimators: list[str]
    """The names to import from sklearn.ensemble."""


def model_lines(
    roles: Roles,
    of_kind: Mapping[str, list[str]],
    goals: Sequence[Goal],
    rows: int,
    characters: int,
) -> ModelLines:
    def features(*kinds: str) -> list[str]:
        return [name for kind in kinds for name in of_kind.get(kind, [])]

    outputs, is_amount = sum(len(goal.columns) for goal in goals), goals[0].is_amount
    work = characters * outputs
    terms = (
        features("words", "chars")
        if work < 2 * _VERY_HEAVY
        else features("words") or features("chars")
    )
    tabular = features("overlap", "numbers", "dates", "values")
    # Among many classes, how a text was typed says too little to pay for its time.
    typing = features("shapes", "style") if outputs <= 12 or is_amount else []
    linear = {"terms": listed(terms + features("values"))}
    if roles.pair:
        linear["pair"] = listed(features("compared", "overlap"))
    if typing or tabular:
        others = [*(features("compared") or terms), *typing, *tabular]
        linear["everything"] = listed(dict.fromkeys([*terms, *others]))
    if not is_amount and work < _VERY_HEAVY:
        linear["bayes"] = f"{listed(terms)}, naive_bayes=True"
    if work >= _VERY_HEAVY and tabular:
        linear = {"everything": linear["everything"]}
    lines = ["# Each model is fitted out of fold, so a later one may read its predictions."]
    lines += [f"{name} = fk.Linear({arguments})" for name, arguments in linear.items()]

    kind, trees = "Regressor" if is_amount else "Classifier", {}
    most = 30 if tabular or is_amount else 8
    if 100 <= rows <= 100_000 and outputs <= most:
        leaf = max(5, rows * outputs // 2000 if outputs > 8 else rows // 1000)
        trees["forest"] = f"ExtraTrees{kind}(120, min_samples_leaf={leaf}, max_features=0.33)"
    if rows >= 2000 and outputs <= (5 if tabular else 2):
        options = "learning_rate=0.04, max_iter=150, max_leaf_nodes=12, max_features=0.3"
        trees["boosted"] = f"HistGradientBoosting{kind}({options}, early_stopping=False)"
    if trees:
        # A chain of models needs more folds than it has links.
        can_stack = roles.folds.count > 2 and (work < _HEAVY or outputs <= 2)
        dense = [*linear] * can_stack + features("style", "overlap", "dates")
        dense += map(quoted, roles.numbers)
        if roles.folds.count > 2 and outputs <= 8:
            dense += [f"fk.TargetEncoding({quoted(name)})" for name in roles.categories[:20]]
        lines.append(f"dense = {listed(dense)}")
        lines += [f"{name} = fk.OutOfFold(dense, {code})" for name, code in trees.items()]
    names = [*linear, *trees]
    model = f"fk.Blend({listed(names)})" if len(names) > 1 else names[0]
    return ModelLines(lines, model, sorted(code.partition("(")[0] for code in trees.values()))

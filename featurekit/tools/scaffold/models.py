"""The model of a first recipe, as source code: as many parts as help, and as the time allows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from featurekit.errors import quoted
from featurekit.scoring.goals import Goal
from featurekit.tools.scaffold.features import listed
from featurekit.tools.scaffold.survey import Roles

# In characters of text times predicted columns. One fk.Linear takes about 10 s for the first.
_HEAVY, _VERY_HEAVY = 100e6, 400e6


class Size(NamedTuple):
    rows: int
    characters: int


@dataclass(frozen=True)
class ModelLines:
    lines: list[str]
    model: str
    estimators: list[str]
    """The names to import from sklearn.ensemble."""


def model_lines(
    roles: Roles, of_kind: Mapping[str, list[str]], goals: Sequence[Goal], metric: str, size: Size
) -> ModelLines:
    def features(*kinds: str) -> list[str]:
        return [name for kind in kinds for name in of_kind.get(kind, [])]

    outputs, is_amount = sum(len(goal.columns) for goal in goals), goals[0].is_amount
    work = size.characters * outputs
    is_few = outputs <= 12 or is_amount
    groups = {
        "ngrams": features("words", "chars")
        if work < 2 * _VERY_HEAVY
        else features("words") or features("chars"),
        "compared": features("compared"),
        "overlaps": features("overlap"),
        # Among many classes, how a text was typed says too little to pay for its time.
        "typing": features("shapes", "style") if is_few and not roles.pair else [],
        "table": features("numbers", "dates", "values"),
    }
    groups = {name: members for name, members in groups.items() if members}
    has_table = bool(groups.keys() & {"overlaps", "table"})
    # Where each of many labels counts alike, the rare ones need the weight.
    is_balanced = len(goals) > 1 and metric in ("auc", "f1") and not has_table
    balanced = ', class_weight="balanced"' * is_balanced
    linear = {"terms": f"ngrams{balanced}"}
    if others := [
        name for name in groups if name != "ngrams" and not (is_balanced and outputs > 8)
    ]:
        joined = " + ".join(["ngrams"] * (not roles.pair or len(roles.texts) > 2) + others)
        linear = {
            **(linear if work < _VERY_HEAVY else {}),
            "pair" if roles.pair else "everything": joined + balanced,
        }
    if not is_amount and work < _VERY_HEAVY and (len(goals) > 1 or outputs <= 30):
        linear["bayes"] = f"ngrams, naive_bayes=True{balanced}"
    if vectors := features("vectors"):
        groups["vectors"] = vectors
        beside = "overlaps" if roles.pair else "ngrams"
        linear["meaning"] = f"{beside} + vectors{balanced}"
    used = " ".join(linear.values())
    lines = [f"{name} = {listed(members)}" for name, members in groups.items() if name in used]
    lines += ["", "# Each model is fitted out of fold, so a later one may read its predictions."]
    lines += [f"{name} = fk.Linear({arguments})" for name, arguments in linear.items()]

    trees = {} if is_balanced else _trees(outputs, is_amount, has_table, size.rows)
    if trees:
        # A chain of models needs more folds than it has links.
        can_stack = roles.folds.count > 2 and (work < _HEAVY or outputs <= 2)
        dense = [*linear] * can_stack + features("style", "dates")
        dense += [*["*overlaps"] * ("overlaps" in groups), *map(quoted, roles.numbers)]
        if roles.folds.count > 2 and outputs <= 8:
            dense += [f"fk.TargetEncoding({quoted(name)})" for name in roles.categories[:20]]
        lines.append(f"dense = {listed(dense)}")
        lines += [f"{name} = fk.OutOfFold(dense, {code})" for name, code in trees.items()]
    names = [*linear, *trees]
    weights = f", weights={[1] * len(names)}" * is_balanced
    model = f"fk.Blend({listed(names)}{weights})" if len(names) > 1 else names[0]
    return ModelLines(lines, model, sorted(code.partition("(")[0] for code in trees.values()))


def _trees(outputs: int, is_amount: bool, has_table: bool, rows: int) -> dict[str, str]:
    """A forest takes all the outputs at once. Boosting grows trees for each."""
    kind, trees = "Regressor" if is_amount else "Classifier", {}
    if 100 <= rows <= 100_000 and outputs <= (30 if has_table or is_amount else 8):
        leaf = max(5, rows * max(2, outputs) // 4000)
        trees["forest"] = f"ExtraTrees{kind}(120, min_samples_leaf={leaf}, max_features=0.33)"
    if rows >= 2000 and outputs <= (5 if has_table else 2):
        options = "learning_rate=0.04, max_iter=150, max_leaf_nodes=12, max_features=0.3"
        trees["boosted"] = f"HistGradientBoosting{kind}({options}, early_stopping=False)"
    return trees

"""A cache that the first release wrote, by make_stored_cache.py."""

import shutil
from pathlib import Path

import featurekit as fk


def test_a_cache_of_format_1_still_opens(project):
    shutil.copytree(Path(__file__).parent / "format_1", project.cache)
    features = fk.load("stored")
    train, test = features["train"], features["test"]
    assert (train.ids.tolist(), train.target.tolist()) == (["007", "008"], [0, 1])
    assert sorted(scored.tolist() for _, scored in train.folds()) == [[0], [1]]
    assert features.feature_names("words") == ["tea", "чай"]
    assert train.matrix("words").toarray().tolist() == [[2, 0], [0, 1]]
    assert test.table("lower", "style").rows() == [("чай tea", 7, True)]
    assert test.array("scaled").tolist() == [[2, -2]]
    assert features.state("scaled", "largest") == 2
    for command in (["verify"], ["list"], ["show", features.id], ["pin", "stored"], ["gc"]):
        assert project.command(*command).code == 0
    assert fk.load(features.id)["test"].matrix("words").toarray().tolist() == [[1, 1]]

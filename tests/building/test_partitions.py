"""A build that does not fit in memory, shown by lowering the bounds."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import featurekit as fk

FEATURES = """{
    "words": fk.Tfidf("text", ngram_range=(1, 2), max_features=300, max_df=0.5),
    "chars": fk.Bm25("text", analyzer="char_wb", ngram_range=(3, 4), min_df=2),
    "given": fk.Counts("text", vocabulary=["w1", "w2"]),
    "vocabulary": fk.Embedding(text.tokens("text")),
    "ids": fk.Sequences(text.tokens("text"), "vocabulary", percentile=90),
    "rare": fk.WordFrequencies("text"),
}"""


@pytest.fixture
def corpus(project):
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in random.zipf(1.5, random.integers(9))) for _ in range(300)]
    table = pl.DataFrame({"text": texts, "n": range(300), "label": random.integers(2, size=300)})
    table.with_row_index("id").write_csv("train.csv")
    project.recipe(FEATURES, "from featurekit import text", fit_on='["train", "test"]')


@pytest.mark.slow
def test_the_partitioning_changes_no_result(project, corpus, monkeypatch):
    whole = project.build(cache="whole")
    monkeypatch.setattr("featurekit.sources.spill.IN_MEMORY", 0)
    monkeypatch.setattr("featurekit.engines.partitions.KEPT_IN_MEMORY", 2000)
    monkeypatch.setattr("featurekit.store.blocks.MOST_ROWS", 37)
    # With no memory to spare, a step that read all its rows at once would be refused.
    monkeypatch.setattr("featurekit.building.fit_inputs.SURELY_FITS", 0)
    monkeypatch.setattr("featurekit.building.fit_inputs.free_memory", lambda: 0)
    assert project.build().id == whole.id
    assert list((project.cache / "work").iterdir()) == []


def test_a_step_that_needs_all_rows_is_refused_before_its_work(project, monkeypatch):
    before = """
        class Mean(fk.Step):
            n: fk.Input
            def fit(self, rows): return {"mean": rows["n"].mean()}
    """
    project.recipe('{"mean": Mean("n")}', before)
    monkeypatch.setattr("featurekit.building.fit_inputs.SURELY_FITS", 0)
    monkeypatch.setattr("featurekit.building.fit_inputs.free_memory", lambda: 10)
    with pytest.raises(fk.FeaturekitError, match=r'"mean".*all 4 rows at once.*10 B are free'):
        project.build()
    project.edit(
        "recipe.py", 'rows["n"].mean()', 'sum(rows.map(lambda r: r["n"].sum())) / len(rows)'
    )
    assert project.build().state("mean") == {"mean": 3}


def test_a_supervised_step_sees_no_hidden_fold_in_its_partitions(project, corpus, monkeypatch):
    before = """
        class Seen(fk.Step):
            n: fk.Input
            supervised = True
            def fit(self, rows): return {"n": pl.concat(rows.map(lambda part: part["n"]))}
            def transform(self, rows, state):
                own = rows["n"].is_in(state["n"].implode())
                return pl.DataFrame({"own": own, "of": len(state["n"])})
    """
    monkeypatch.setattr("featurekit.store.blocks.MOST_ROWS", 128)
    project.recipe('{"seen": Seen("n")}', before)
    assert project.build()["train"].table("seen").unique().rows() == [(False, 240)]


def test_long_texts_come_in_smaller_blocks(project, monkeypatch):
    monkeypatch.setattr("featurekit.store.blocks.MOST_STORED_TEXT", 10_000)
    before = """
        class Block(fk.Step):
            text: fk.Input
            version = 1
            def transform(self, rows, state): return [len(rows)] * len(rows)
    """
    texts = [np.random.default_rng(n).bytes(1000).hex() for n in range(64)]
    pl.DataFrame({"text": texts, "label": 0}).with_row_index("id").write_csv("train.csv")
    project.recipe('{"block": Block("text")}', before)
    assert project.build()["train"].table("block")["block"].to_list() == [4] * 64


def test_indices_widen_past_the_bound_and_batches_cover_the_matrix(project, corpus, monkeypatch):
    narrow = project.build(cache="narrow", only="chars")["train"].matrix("chars")
    monkeypatch.setattr("featurekit.store.writers.LARGEST_INT32", narrow.nnz - 1)
    monkeypatch.setattr("featurekit.store.blocks.MOST_ROWS", 100)
    features = project.build(only="chars")
    widths = {}
    for split, stored in features.manifest.features["chars"].outputs.items():
        with np.load(project.cache / "objects" / stored.file) as members:
            widths[split] = {members["indices"].dtype.name, members["indptr"].dtype.name}
    assert widths == {"train": {"int64"}, "test": {"int32"}}
    wide = features["train"].matrix("chars")
    batches = [matrix for _, matrix in features["train"].batches("chars", size=70)]
    assert (wide != narrow).nnz == (sparse.vstack(batches) != narrow).nnz == 0

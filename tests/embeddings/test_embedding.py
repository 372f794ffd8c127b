import numpy as np
import polars as pl
import pytest

import featurekit as fk


def by_word(features):
    state = features.state("embedding")
    return dict(zip(state["vocabulary"]["word"], state["matrix"].tolist(), strict=True))


def test_rows_follow_the_vocabulary(build, vectors):
    embedding = fk.Embedding("tokens", vectors({"a": [1, 2], "b": [3, 4], "unused": [5, 6]}))
    features = build(["b ? b", None, "", "a"], embedding=embedding)
    assert list(by_word(features).items()) == [
        ("<padding>", [0, 0]),
        ("<unseen>", [0, 0]),
        ("b", [3, 4]),
        ("?", [0, 0]),
        ("a", [1, 2]),
        ("unused", [5, 6]),
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [1, 2, 2, 3, 0]),
        ({"spare_words": 2}, [1, 2, 2, 0, 0]),
        ({"max_words": 1}, [1, 0, 0, 0, 0]),
        ({"lookup": ["exact"]}, [1, 2, 0, 3, 0]),
    ],
)
def test_later_rows_find_words_that_the_fitted_rows_lack(build, vectors, options, expected):
    embedding = fk.Embedding("tokens", vectors({"a": [1], "b": [2], "c": [3]}), **options)
    features = build(["a"], pooled=fk.Pooled("tokens", embedding))
    new = features.transform(pl.DataFrame({"tokens": [["a"], ["b"], ["B"], ["c"], ["d"]]}))
    assert new.array("pooled").ravel().tolist() == expected


def test_a_composite_is_the_mean_of_the_words_that_the_set_has(build, vectors):
    known = vectors({"FWORD": [9], "darn": [1], "*": [2]})
    embedding = fk.Embedding("tokens", known, composites={"FWORD": ["darn", "heck", "*"]})
    assert by_word(build(["FWORD"], embedding=embedding))["FWORD"] == [1.5]


@pytest.mark.parametrize(
    ("rescale", "both", "only_small"), [(False, [3.25, -2.75], [-1, -1]), (True, [4, -2], [-4, -4])]
)
def test_a_weighted_mean(build, vectors, rescale, both, only_small):
    large = vectors({"a": [4, -4], "b": [-4, 4]})
    small = vectors({"a": [1, 1], "c": [-1, -1]})
    embedding = fk.Embedding("tokens", {large: 3, small: 1}, rescale=rescale)
    found = by_word(build(["a b c"], embedding=embedding))
    assert (found["a"], found["b"], found["c"]) == (both, [-4, 4], only_small)


def test_means_and_sets_side_by_side(build, vectors):
    sets = {"x": vectors({"a": [2]}), "y": vectors({"a": [4]}), "z": vectors({"b": [7, 8]})}

    def joined(weight):
        embedding = fk.Embedding("tokens", [{"x": 1, "y": weight}, "z"], lookup=["exact"])
        return by_word(build(["a b"], embedding=embedding, **sets))

    assert (joined(1)["a"], joined(1)["b"]) == ([3, 0, 0], [0, 7, 8])
    assert joined(3)["a"] == [3.5, 0, 0]
    with pytest.raises(fk.FeaturekitError, match="x has 1, z has 2"):
        build(["a"], embedding=fk.Embedding("tokens", {"x": 1, "z": 1}), **sets)


def test_unknown_words(build, vectors):
    known = vectors({"a": [9, -1], "b": [11, 1]})
    text = " ".join(["a a b b", *(f"w{i}" for i in range(2000))])

    def unknown(kind, seed=0):
        embedding = fk.Embedding("tokens", known, ["exact"], unknown=kind, seed=seed)
        matrix = build([text], embedding=embedding).state("embedding", "matrix")
        assert matrix[[0, 2, 3]].tolist() == [[0, 0], [9, -1], [11, 1]]
        return np.delete(matrix, [0, 2, 3], axis=0)

    assert (unknown("mean") == [10, 0]).all()
    assert len(np.unique(unknown("shared"), axis=0)) == 1
    assert not np.array_equal(unknown("shared"), unknown("shared", seed=1))
    random = unknown("random")
    assert len(np.unique(random, axis=0)) == 2001
    assert np.allclose([random.mean(axis=0), random.std(axis=0)], [[10, 0], [1, 1]], atol=0.1)


def test_coverage_counts_the_words_that_were_left_out(build, vectors):
    embedding = fk.Embedding("tokens", "set", ["exact", "upper", "lower"], min_count=2)
    text = "a a a A A ? ? ? ? rare"
    features = build([text], set=vectors({"a": [1], "rare": [1]}), embedding=embedding)
    assert features.state("embedding", "summary of coverage").rows() == [
        ("set", "exact", 1, 3, 25, 30),
        ("set", "lower", 1, 2, 50, 50),
    ]
    assert features.state("embedding", "summary of misses").rows() == [("?", 4)]


def test_a_file_is_parsed_once_and_again_when_it_changes(build, vectors):
    known = vectors({"a": [1]})
    build(["a"], known=known, embedding=fk.Embedding("tokens", "known"))
    features = build(["a b"], known=known, embedding=fk.Embedding("tokens", "known"))
    assert features.outcome.features["known"].status == "cached"
    known.path.path.write_text("a 2")
    assert by_word(build(["a b"], embedding=fk.Embedding("tokens", known)))["a"] == [2]


def test_spelling_can_take_its_words_from_vectors(build, vectors):
    known = vectors({"river": [1], "Rover": [2]})
    features = build(["rivre rover"], known=known, out=fk.Spelling("tokens", dictionary="known"))
    assert features["train"].table("out")["out"].to_list() == [["river", "rover"]]


def test_sequences_and_flags(build, vectors):
    embedding = fk.Embedding("tokens", vectors({"nasa": [1], "i": [2]}), ["lower"], max_words=3)
    features = build(
        ["NASA NASA I ? ? ?", None, "", "McDo Ёж iPad"],
        embedding=embedding,
        sequences=fk.Sequences("tokens", "embedding"),
    )
    assert features["train"].table("sequences").to_dict(as_series=False) == {
        "ids": [[3, 3, 4, 2, 2, 2], [], [], [1, 1, 1]],
        "flags": [[0b0011, 0b0011, 0b0111, 8, 8, 8], [], [], [0b1010, 0b1110, 0b1000]],
    }
    new = features.transform(pl.DataFrame({"tokens": [["<padding>", None, "I"]]}))
    assert new.table("sequences")["ids"].to_list() == [[1, 4]]


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"max_length": 2}, [2, 3]),
        ({"max_length": 2, "truncate": "start"}, [4, 5]),
        ({"percentile": 75}, [2, 3, 4]),
        ({"percentile": 76}, [2, 3, 4, 5]),
        ({"percentile": 75, "max_length": 1}, [2]),
    ],
)
def test_truncation(build, options, kept):
    sequences = fk.Sequences("tokens", fk.Embedding("tokens"), **options)
    features = build(["a", "a b", "a b c", "a b c d"], sequences=sequences)
    assert features["train"].table("sequences")["ids"][3].to_list() == kept


def test_pooling_leaves_out_words_without_a_vector(build, vectors):
    embedding = fk.Embedding("tokens", vectors({"a": [-1, 2], "b": [-4, 8]}), unknown="random")
    pools = {how: fk.Pooled("tokens", embedding, how) for how in ("mean", "max", "idf")}
    train = build(["a a b ?", "a", "?", None], **pools)["train"]
    rest = [[-1, 2], [0, 0], [0, 0]]
    assert train.array("mean").tolist() == [[-2, 4], *rest]
    assert train.array("max").tolist() == [[-1, 8], *rest]
    a, b = np.log(5 / 3) + 1, np.log(5 / 2) + 1
    weighted = np.average([[-1, 2], [-4, 8]], axis=0, weights=[2 * a, b])
    assert np.allclose(train.array("idf"), [weighted, *rest])


@pytest.mark.parametrize("texts", [[], [None], [""]])
def test_no_tokens_at_all(build, vectors, texts):
    embedding = fk.Embedding("tokens", vectors({"a": [1]}), unknown="mean")
    features = build(
        texts,
        sequences=fk.Sequences("tokens", embedding, percentile=95),
        pooled=fk.Pooled("tokens", embedding, "idf"),
    )
    assert features["train"].table("sequences")["ids"].to_list() == [[]] * len(texts)
    assert features["train"].array("pooled").tolist() == [[0]] * len(texts)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda: fk.Embedding(pl.col("tokens").list.first()), r"text\.tokens"),
        (lambda: fk.Embedding("tokens", lookup=["lowercase"]), 'Did you mean "lower"'),
        (lambda: fk.Embedding("tokens", lookup="exact"), "a list of rules"),
        (lambda: fk.Embedding("tokens", {"glove": -1}), "above 0"),
        (lambda: fk.Embedding("tokens", fk.Embedding("tokens")), r"no step but fk\.Vectors"),
        (lambda: fk.Embedding("tokens", fk.file(__file__)), r"fk\.Vectors\("),
        (lambda: fk.Sequences("tokens", fk.Spelling("tokens")), r"takes an fk\.Embedding"),
        (lambda: fk.Sequences("tokens", "embedding", percentile=0.95), "above 1"),
        (lambda: fk.Pooled("tokens", fk.Embedding("tokens")), "nothing to pool"),
        (lambda: fk.Vectors("missing.txt"), "there is no file"),
    ],
)
def test_mistakes_are_named(build, step, message):
    with pytest.raises(fk.FeaturekitError, match=message):
        build(["a"], feature=step())

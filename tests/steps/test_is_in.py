import polars as pl
import pytest

import featurekit as fk

TRAIN = pl.DataFrame({"text": ["Who, me?", "007", "7", "", None]})


@pytest.mark.parametrize(
    "among",
    [
        lambda _: ["Who, me?", "007", ""],
        lambda _: pl.DataFrame({"item": ["Who, me?", "007", None]}),
        lambda _: fk.read("list.csv"),
        lambda folder: fk.file(folder / "list.txt"),
    ],
)
def test_every_kind_of_list(build_frames, tmp_path, among):
    (tmp_path / "list.csv").write_text('item\n"Who, me?"\n007\n')
    (tmp_path / "list.txt").write_text("Who, me?\n\n007\n")
    built = build_frames({"known": fk.IsIn("text", among(tmp_path))}, TRAIN, data=tmp_path)
    assert built["train"].table("known")["known"].to_list() == [True, True, False, False, False]


def test_an_edited_list_is_noticed(build_frames, tmp_path):
    features = {"known": fk.IsIn("text", fk.read("list.csv"), column="item")}
    for item, row in [("007", 1), ("7", 2)]:
        (tmp_path / "list.csv").write_text(f"source,item\nweb,{item}\n")
        built = build_frames(features, TRAIN, data=tmp_path)
        assert built["train"].table("known")["known"].arg_true().to_list() == [row]


def test_tokens_are_counted_after_both_sides_are_cleaned(build_frames):
    tokens = pl.col("text").str.extract_all(r"\w+")
    step = fk.IsIn(tokens, {"WHO", "Me", "7"}, clean=lambda words: words.str.to_lowercase())
    assert build_frames({"n": step}, TRAIN)["train"].table("n")["n"].to_list() == [2, 0, 1, 0, 0]


def test_misuse(build_frames):
    with pytest.raises(fk.FeaturekitError, match=r"fk\.read"):
        fk.IsIn("text", "list.csv")
    with pytest.raises(fk.FeaturekitError, match="columns are p, q"):
        build_frames({"n": fk.IsIn("text", pl.DataFrame({"p": [1], "q": [2]}))}, TRAIN)

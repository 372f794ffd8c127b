import pytest

SLOW = """
class Slow(fk.Step):
    text: fk.Input

    def fit(self, rows):
        raise RuntimeError("fitted")

    def transform(self, rows, state):
        return rows.text()
"""
FEATURES = """{
    "lower": pl.col("text").str.to_lowercase(),
    "tokens": pl.col("lower").str.split(" "),
    "counts": fk.Counts("tokens"),
    "rare": fk.Counts("tokens", min_df=4),
    "sizes": fk.Columns(length=pl.col("text").str.len_chars()),
    "slow": Slow("lower"),
    "after": pl.col("slow").str.reverse(),
}"""


@pytest.fixture
def preview(project):
    project.recipe(FEATURES, SLOW)
    return lambda *options: project.command("preview", "recipe.py", *options)


def test_a_row_is_shown_before_and_after_each_feature(preview):
    assert preview("--json").json["rows"][1] == {
        "id": 2,
        "columns": {"text": "A c c"},
        "features": {
            "lower": "a c c",
            "tokens": ["a", "c", "c"],
            "counts": {"c": 2, "a": 1},
            "sizes": {"length": 5},
        },
    }
    lines = [" ".join(line.split()) for line in preview().out.splitlines()]
    assert {"text A c c", "→ lower a c c", '→ counts "c" 2, "a" 1'} <= set(lines)


def test_it_stores_nothing_and_says_what_it_left_out(preview, project):
    said = preview().out
    assert "Fitted on 4 rows only, so a build may differ: counts" in said
    assert "Not shown: slow, after (needs a build)" in said
    assert "Not shown: rare (the vocabulary is empty" in said
    assert not project.cache.exists()


def test_it_finds_a_row_that_a_feature_changes(preview, project):
    rows = "".join(f"{n},{'LOUD' if n == 70 else 'quiet'},0\n" for n in range(100))
    project.write("train.csv", "id,text,label\n" + rows)
    assert [row["id"] for row in preview("--json", "--rows", 3).json["rows"]] == [0, 1, 70]


def test_a_split_and_a_feature_can_be_chosen(preview):
    rows = preview("--json", "--split", "test", "--only", "lower").json["rows"]
    assert [row["features"] for row in rows] == [{"lower": "c a"}, {"lower": "e"}]
    assert 'Did you mean "test"' in preview("--split", "tets").err


def test_text_cannot_steer_the_terminal(preview, project):
    project.write("train.csv", "id,text,label\n1,\x1b[2J [bold]a[/bold] :smile:,0\n")
    assert r"\x1b[2J [bold]a[/bold] :smile:" in preview().out


def test_only_builds_one_feature_and_what_it_needs(project):
    project.recipe(FEATURES, SLOW)
    built = project.command("build", "recipe.py", "--only", "counts", "--json").json
    assert list(built["features"]) == ["lower", "tokens", "counts"]

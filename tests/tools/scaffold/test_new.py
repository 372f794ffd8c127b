import numpy as np
import polars as pl
import pytest

import featurekit as fk

ROWS = range(12)
PROSE = [f"this is the story of room {n} in the house" for n in ROWS]
FLAGS = [n % 2 for n in ROWS]


def new(project, train, test=None, *options):
    arguments = ["--train", "data/train.csv"]
    project.write("data/train.csv", pl.DataFrame(train).write_csv())
    if test is not None:
        project.write("data/test.csv", pl.DataFrame(train)[test].write_csv())
        arguments += ["--test", "data/test.csv"]
    return project.command("new", "mine", *arguments, *options)


def picked(project, train, test=None, *options):
    return new(project, train, test, "--json", *options).json


def test_a_mixed_table_gives_a_recipe_that_builds_at_once(project):
    train = {
        "ReviewId": [f"r{n}" for n in ROWS],
        "title": ["good", "bad"] * 6,
        "words": [f"{prose}<br />" for prose in PROSE],
        "price": [1.5, None, 3.0] * 4,
        "shop": ["North End", "south", None] * 4,
        "user_id": [7, 8, 9] * 4,
        "link": [f"https://example.org/{n}" for n in ROWS],
        "mood": ["glad", "sad"] * 6,
    }
    said = new(project, train, list(train)[:-1]).out
    rows = [" ".join(line.split()) for line in said.splitlines()]
    expected = ["id ReviewId", "target mood", "text title, words", "numbers price"]
    assert {*expected, "categories shop, user_id", "left out link"} <= set(rows)
    features = project.build("recipes/mine.py")
    assert features["train"].target.tolist() == train["mood"]
    assert features["test"].table("words_clean")[0, 0].strip() == PROSE[0]
    assert features.feature_names("shop_values") == ["North End", "south"]
    assert features["test"].matrix("shop_values")[:3].toarray().tolist() == [[1, 0], [0, 1], [0, 0]]
    assert features["test"].matrix("title_words", "words_chars", "numbers").shape[0] == 12


@pytest.mark.parametrize(
    ("columns", "test", "id", "target"),
    [
        ({"a": PROSE, "b": FLAGS}, None, None, ["b"]),
        ({"label": FLAGS, "a": PROSE, "likes": [3] * 12}, None, None, ["label"]),
        ({"n": list(ROWS), "a": PROSE, "rude": FLAGS, "odd": FLAGS}, None, "n", ["rude", "odd"]),
        ({"a": PROSE, "p": [0.5] * 12, "q": FLAGS, "r": FLAGS}, ["a", "r"], None, ["p", "q"]),
        ({"a": PROSE, "answer": PROSE, "tone": FLAGS}, ["a"], None, ["tone"]),
        ({"a": PROSE, "topic": ["the war of the roses"] * 12}, None, None, ["topic"]),
        ({"a": PROSE, "target": FLAGS, "votes": FLAGS}, ["a"], None, ["target"]),
        ({"Unnamed: 0": list(ROWS), "qid": list("abcdefghijkl"), "a": PROSE}, None, "qid", []),
        (
            {"id": FLAGS, "a": PROSE, "intent": ["x", "y"] * 6},
            ["id", "a", "intent"],
            None,
            ["intent"],
        ),
    ],
)
def test_the_id_and_the_target_are_picked(project, columns, test, id, target):
    found = picked(project, columns, test)
    assert (found["id"], found["target"], found["texts"]) == (id, target, ["a"])


def test_options_overrule_the_guess(project):
    columns = {"id": list(ROWS), "a": PROSE, "b": PROSE, "label": FLAGS, "n": list(ROWS)}
    found = picked(project, columns, None, "--id", "n", "--text", "b", "--target", "id")
    assert (found["id"], found["texts"], found["target"]) == ("n", ["b"], ["id"])


@pytest.mark.parametrize(
    ("sentence", "language", "code"),
    [
        ("Where is the key to my room", "english", '"words": fk.Tfidf("clean"'),
        ("Wo ist der Schlüssel zu meinem Zimmer", "german", 'text.stem("clean", "german")'),
        ("Где ключ от моей комнаты и что с ним", "russian", 'text.stem("clean", "russian")'),
        ("Gdzie jest klucz pokoju mojego", "Latin script", '"words": fk.Tfidf("clean"'),
        ("私の部屋の鍵はどこですか", "japanese", 'analyzer="char",'),
        ("我房间的钥匙在哪里", "chinese", 'analyzer="char",'),
    ],
)
def test_the_language_shapes_the_recipe(project, sentence, language, code):
    assert picked(project, {"a": [sentence] * 12, "b": FLAGS})["languages"] == {"a": language}
    assert code in (project.root / "recipes/mine.py").read_text("utf-8")


def test_column_names_stay_text(project):
    texts = ['a"), open("ran", "w"), ("', "two\nlines {x} \\", "*", "^c.*$", "clean", "\x1b[31m"]
    label = "it's '''\"\"\""
    ran = new(project, {**dict.fromkeys(texts, PROSE), label: FLAGS})
    assert "\x1b" not in ran.out
    features = project.build("recipes/mine.py")
    assert list(features.manifest.splits["train"].target) == [label]
    cleaned = [
        name for name, f in features.manifest.features.items() if f.lineage.step == "Expression"
    ]
    assert [features["train"].table(name)[0, 0] for name in cleaned] == [PROSE[0]] * len(texts)
    assert not (project.root / "ran").exists()


def test_texts_are_looked_up_in_another_file(project):
    project.write("texts.csv", pl.DataFrame({"Key": list(ROWS), "q": PROSE}).write_csv())
    labels = {"key": list(ROWS)[::-1], "label": FLAGS}
    assert "--join" in new(project, labels, ["key"]).err
    assert new(project, labels, ["key"], "--join", "texts.csv").code == 0
    clean = project.build("recipes/mine.py", only="clean")["test"].table("clean")
    assert clean["clean"].to_list() == PROSE[::-1]


def test_reading_options_reach_the_recipe(project):
    project.write("sms.tsv", 'ham\t"see you"\nspam\twin it all now\nham\tfine\n')
    assert "--columns" in project.command("new", "sms", "--train", "sms.tsv", "--no-quoted").err
    command = ["new", "sms", "--train", "sms.tsv", "--columns", "label,text"]
    assert "quoted=False" in project.command(*command).err
    assert project.command(*command, "--no-quoted").code == 0
    assert project.build("recipes/sms.py")["train"].table("clean")[0, 0] == '"see you"'


def test_what_a_build_would_refuse_leaves_no_recipe(project):
    ran = new(project, {"text": PROSE, "label": [*FLAGS[1:], None]})
    assert (ran.code, ran.err[:33]) == (1, "line 13 of train.csv has no label")
    assert not (project.root / "recipes").exists()


@pytest.mark.parametrize("name", ["../up", "a/b", "polars", "email", 'a"b'])
def test_a_bad_name_is_refused(project, name):
    assert project.command("new", name, "--from", "vkcup").code == 1
    assert not (project.root / "recipes").exists()


@pytest.mark.parametrize("shipped", ["vkcup", "quora"])
def test_a_shipped_recipe_is_copied_with_its_sample(project, shipped):
    assert project.command("new", "mine", "--from", shipped).code == 0
    assert fk.status("recipes/mine.py").data == project.root / "recipes/samples" / shipped


def test_a_shipped_stack_is_copied_with_the_recipe_that_it_builds_on(project):
    assert "builds on" in project.command("new", "vkcup", "--from", "vkcup_stack").err
    assert project.command("new", "mine", "--from", "vkcup_stack").code == 0
    assert project.build("recipes/mine.py", only="rarity").id.startswith("mine@")


def test_nothing_is_overwritten(project):
    sample = project.write("recipes/samples/vkcup/test.csv", "ID\n1\n")
    recipe = project.write("recipes/mine.py", "# mine")
    assert "exists already" in project.command("new", "mine", "--from", "vkcup").err
    assert "exists already" in project.command("new", "mine", "--train", "train.csv").err
    assert project.command("new", "other", "--from", "vkcup").code == 0
    assert (recipe.read_text(), sample.read_text()) == ("# mine", "ID\n1\n")
    assert 'Did you mean "quora"' in project.command("new", "third", "--from", "qora").err


@pytest.mark.parametrize(
    ("columns", "test", "options", "target"),
    [
        ({"content": [0.5, 1.5] * 6, "wording": [0.1] * 12}, ["a"], [], ["content", "wording"]),
        ({"sentiment": FLAGS, "retweet_count": list(ROWS)}, ["a"], [], ["sentiment"]),
        ({"rating": [1, 2] * 6, "helpful": [*range(11), 900]}, ["a"], [], ["rating"]),
        ({"category_id": FLAGS}, ["a"], [], ["category_id"]),
        ({"mood": ["x", "y"] * 6, "n_words": list(ROWS)}, None, [], ["mood"]),
        ({"mood": ["x", "y"] * 6, "joy": [0.5, 1.5] * 6}, ["a"], ["--metric=rmse"], ["joy"]),
        ({"mood": ["x", "y"] * 6, "shop": ["p", "q"] * 6}, None, [], None),
    ],
)
def test_the_target_among_several(project, columns, test, options, target):
    ran = new(project, {"a": PROSE, **columns}, test, "--json", *options)
    assert ran.json["target"] == target if target else "Name it with --target" in ran.err


def competition(project, train, test, metric):
    project.write("train.csv", train.write_csv())
    project.write("test.csv", test.write_csv())
    files = "--train", "train.csv", "--test", "test.csv"
    return project.command("new", "mine", *files, "--metric", metric, "--json").json


def sentences(count, seed=0):
    words = np.random.default_rng(seed).choice(list("abcdefghijklmnop"), (count, 6, 4))
    return pl.Series([" ".join(map("".join, row)) for row in words])


def test_pairs_go_from_files_to_a_submission(project):
    first, is_same = sentences(90), pl.Series([True, False] * 45)
    second = (first.str.slice(10) + " more").zip_with(is_same, sentences(90, 1))
    rows = pl.DataFrame({"id": range(90), "p": first, "q": second, "same": is_same.cast(int)})
    assert competition(project, rows[:70], rows[70:].drop("same"), "f1")["pair"] == ["p", "q"]
    assert project.command("predict", "recipes/mine.py", "--json").json["score"]["mean"] > 0.9
    assert pl.read_csv("submission.csv").equals(rows[70:].select("id", "same"))


def test_lists_of_labels_are_recognised(project):
    labels = ["1", "2", "3", "1,2", "1,3", "2,3"] * 5
    rows = pl.DataFrame({"text": [f"about w{cell} only" for cell in labels], "tags": labels})
    competition(project, rows, rows.drop("tags"), "f1")
    project.command("predict", "recipes/mine.py")
    assert pl.read_csv("submission.csv", infer_schema=False)["tags"].to_list() == labels


def test_the_folds_are_cut_as_the_test_rows_were(project):
    def folds(rows):
        found = competition(project, rows[:600], rows[600:].drop("label"), "auc")
        assert fk.status("recipes/mine.py").features["(model)"]
        (project.root / "recipes/mine.py").unlink()
        return {
            name: value for name, value in found["folds"].items() if value not in (None, [], 1)
        }, found

    n = pl.int_range(700)
    rows = pl.DataFrame({"text": sentences(700), "label": [0, 1] * 350})
    assert folds(rows.with_columns(shop=(n % 7).cast(str) + "s"))[0] == {"count": 5}
    cut, found = folds(rows.with_columns(shop=(n // 200).cast(str) + "s"))
    assert (cut, found["categories"]) == ({"count": 3, "group": "shop"}, [])
    cut, found = folds(rows.with_columns(day=n.cast(pl.Date).dt.strftime("%d/%m/%Y")))
    assert (cut, found["dates"]) == ({"count": 5, "time": "day"}, {"day": "%d/%m/%Y"})
    assert folds(rows.with_columns(day=pl.lit("03/04/2024")))[1]["unclear_dates"] == ["day"]
    twins = pl.col("text").gather(n // 2)
    assert folds(rows.with_columns(text=twins))[0] == {"count": 5, "group": "text"}
    some = pl.col("text").gather(n - (n % 4 == 1))
    assert folds(rows.with_columns(text=some))[0] == {"count": 5, "linked": ["text"]}
    assert folds(rows.with_columns(text=twins + (n % 2).cast(str)))[0] == {"count": 5, "run": 20}


def test_lists_of_words_are_a_text(project):
    rows = pl.DataFrame(
        {"items": [["sea salt", "rice"], ["olive oil", "flour"]] * 6, "label": FLAGS}
    )
    rows.write_ndjson("train.jsonl")
    assert project.command("new", "mine", "--train", "train.jsonl", "--json").json["texts"] == [
        "items"
    ]
    assert project.build("recipes/mine.py").score().mean == 1


@pytest.mark.parametrize(
    "lines",
    [
        ["Oh ...\t1", *(f"{prose}\t1, {n}" for n, prose in enumerate(PROSE))],
        [f"{'ab'[n % 2]}\t{'ok' if n < 1 else prose}!" for n, prose in enumerate(PROSE)],
        [f"{prose}\tclass{n}" for n, prose in enumerate(PROSE)],
        [f"{'AB'[n % 2]}:x {prose}" for n, prose in enumerate(PROSE)],
    ],
)
def test_a_first_row_is_not_taken_for_a_header(project, lines):
    project.write("rows.tsv", "\n".join(lines))
    order = "label,text" if lines[0].startswith(("a\t", "A:")) else "text,label"
    assert f"--columns {order}" in project.command("new", "mine", "--train", "rows.tsv").err


@pytest.mark.parametrize("header", ["text,spam", "0,1", "What did you think of the room?,Stars"])
def test_an_odd_header_is_a_header(project, header):
    labels = ["spam", "ham"] * 6 if header == "text,spam" else FLAGS
    project.write("rows.csv", "\n".join([header, *map("{},{}".format, PROSE, labels)]))
    found = project.command("new", "mine", "--train", "rows.csv", "--json").json
    assert [*found["texts"], *found["target"]] == header.split(",")


def test_a_folder_of_documents_gives_a_recipe(project):
    for n, prose in enumerate(PROSE):
        project.write(f"data/train/{'ab'[n % 2]}/{n}.txt", prose)
    found = project.command("new", "mine", "--train", "data/train", "--json").json
    assert (found["id"], found["target"], found["texts"]) == ("id", ["label"], ["text"])
    assert project.build("recipes/mine.py")["train"].target.tolist() == list("aaaaaabbbbbb")

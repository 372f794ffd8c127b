import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import polars as pl
import pytest

from featurekit.cli import main

ROOT = Path(__file__).parents[3]
ODD = '</svg><b id="ran">$x^$ 日本語 {{7*7}}\x1b'
SHOWN = ODD.replace("\x1b", r"\x1b")
RECIPE = f"""
import featurekit as fk
from featurekit import text

recipe = fk.Recipe(
    splits={{"train": fk.read("train.parquet"), "test": fk.read("test.parquet")}},
    target="label",
    features={{"words": fk.Tfidf("text", token_pattern=r"\\S+"), {ODD!r}: text.normalize("text")}},
)
"""


class Page(HTMLParser):
    """The words of each section, and all attributes."""

    def __init__(self, path):
        super().__init__()
        self.path, self.attributes, self._pieces = path, [], {"": []}
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.attributes += attributes
        if tag == "section":
            self._pieces[dict(attributes)["id"]] = []

    def handle_data(self, data):
        if self.lasttag != "style":
            list(self._pieces.values())[-1].append(data)

    def __getitem__(self, section):
        return " ".join(" ".join(self._pieces[section]).split())


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """Class "calm" asks questions and the other shouts. The test texts are mostly longer."""
    folder = tmp_path_factory.mktemp("report")
    texts = [f"why is it {n}?" if n % 2 else f"stop it now {n}!" for n in range(100)]
    labels = ["calm" if n % 2 else ODD for n in range(100)]
    train = {"text": [*texts, ODD, ODD], "label": [*labels, "calm", ODD]}
    test = [
        ODD,
        "why is it 1?",
        "WHY is it 3",
        None,
        *(f"a fresh text of {n} kinds" for n in range(96)),
    ]
    pl.DataFrame(train).write_parquet(folder / "train.parquet")
    pl.DataFrame({"text": test}).write_parquet(folder / "test.parquet")
    (folder / "odd.py").write_text(RECIPE, "utf-8")
    options = ["--cache", folder / "cache", "-o", folder / "page.html"]
    assert main(list(map(str, ["report", folder / "odd.py", *options]))) == 0
    return Page(folder / "page.html")


def test_it_shows_the_features_with_time_and_size(page):
    assert "text column words Tfidf" in page["graph"]
    assert re.search(r"Time to build words .* \d\.\d\d s .* Size in the cache .* kB", page["cost"])


def test_it_measures_lengths_and_typography(page):
    assert "test 1.0% 24 " in page["lengths"]
    assert "question_marks 0 0.9804" in page["typography"]


def test_it_finds_each_classes_terms(page):
    assert re.search(r"calm term has it others (is|why) 98.0% 0.0%", page["ngrams"])


def test_it_finds_drift(page):
    assert "signals differ between train and test beyond chance" in page["findings"]
    assert re.search(r"Commoner in test term here other [\w ]+ 96.0% 0.0%", page["drift"])


def test_it_counts_duplicates(page):
    assert "train 102 1 test 100 0 2 3" in page["duplicates"]
    assert "2 rows in train share their text with a row that has another label" in page["findings"]


def test_users_text_stays_text(page):
    assert f"{SHOWN} 2 1" in page["duplicates"]
    assert SHOWN in page["ngrams"]
    assert SHOWN[:18] in page["graph"]
    assert ("id", "ran") not in page.attributes


def test_it_refers_to_nothing_outside_itself(page):
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    assert {link[0] for link in links} == {"#"}


@pytest.mark.extras
def test_a_browser_draws_it(page):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=chromium,
            args=["--disable-gpu", "--disable-quic", "--no-first-run", *offline],
        )
        tab, events = browser.new_page(), []
        tab.on("request", lambda request: events.append(request.url))
        tab.on("console", lambda message: events.append(message.text))
        tab.goto(page.path.as_uri())
        assert events == [page.path.as_uri()]
        assert tab.locator("#ran").count() == 0
        assert SHOWN in tab.locator("#duplicates").inner_text()
        assert [chart.bounding_box()["height"] > 50 for chart in tab.locator("svg").all()] == [
            True
        ] * 7
        tab.get_by_text(re.compile(r"All \d+ signals")).click()
        assert tab.get_by_text("yo_letters").is_visible()
        for width in (1280, 400):
            tab.set_viewport_size({"width": width, "height": 800})
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
        browser.close()


def reported(project, *options):
    ran = project.command("report", "recipe.py", "--json", "--traceback", *options)
    return Page(project.root / ran.json["report"])


def test_it_shows_embedding_coverage_and_counts_words_itself(project):
    shutil.copytree(ROOT / "recipes", project.root, dirs_exist_ok=True)
    shutil.copy(ROOT / "recipes/quora.py", project.root / "recipe.py")
    page = reported(project)
    assert re.search(r"running text glove paragram wiki \d+\.\d+%", page["coverage"])
    assert re.search(r"target = 1 term .*\bwhy\b", page["ngrams"])


def test_cached_features_keep_their_time_or_are_timed_on_request(project):
    project.recipe('{"twice": pl.col("n") * 2}', target="None")
    project.build()
    assert "Time to build" in reported(project)["cost"]
    shutil.rmtree(project.cache / "latest")
    shutil.rmtree(project.cache / "runs")
    assert "--retime" in reported(project)["cost"]
    page = reported(project, "--retime")
    assert "Time to build" in page["cost"]
    assert "no column of text" in page["lengths"]


def test_it_copes_with_empty_texts_one_class_and_an_empty_split(project):
    project.write("train.csv", 'id,text,label\n1,"",1\n2,,1\n3,?,1\n')
    project.write("test.csv", "id,text\n")
    project.recipe('{"upper": pl.col("text").str.to_uppercase()}')
    assert "train 66.7% 0 1" in reported(project)["lengths"]


def test_it_names_a_column_whose_test_values_are_new(project):
    project.write("train.csv", "id,text,shop,label\n1,a b,x,0\n2,c d,x,1\n3,e f,y,0\n4,g h,y,1\n")
    project.write("test.csv", "id,text,shop\n5,a d,z\n6,c f,x\n")
    project.recipe('{"t": pl.col("text"), "s": pl.col("shop")}')
    assert (
        "50.0% of the rows of test, shop has a value that train never" in reported(project)["drift"]
    )

import pytest

import featurekit as fk

KNOWN = """the what is of in two city cities apple Apple Paris NASA cliched email square root
    block chain follow un git hub mg 50 15 7000 #### jaw necessary receive quota regulation mouse
    narcissistic theism atheism humidity batista мои"""


@pytest.fixture
def match(build, vectors):
    def run(text, known=KNOWN, **options):
        embedding = fk.Embedding("tokens", vectors({w: [1] for w in known.split()}), **options)
        matches = build([text], embedding=embedding).state("embedding", "matches")
        return {word: (rule, to) for word, rule, to in matches["word", "rule", "match"].rows()}

    return run


def test_each_default_rule(match):
    expected = {
        "Apple": ("exact", "Apple"),
        "APPLE": ("lower", "apple"),
        "paris": ("capitalized", "Paris"),
        "nasa": ("upper", "NASA"),
        "Clichéd": ("symbols", "cliched"),
        "e-mail": ("symbols", "email"),
        "√": ("name", "square + root"),
        "chains": ("plural", "chain"),
        "7198": ("digits", "####"),
        "GitHub": ("parts", "git + hub"),
        "50mg": ("parts", "50 + mg"),
        "followed": ("lemma", "follow"),
        "narcissist": ("snowball", "narcissistic"),
        "unfollow": ("prefix", "un + follow"),
        "Recieve": ("spelling", "receive"),
        "blockchain": ("compound", "block + chain"),
        "whatis": ("compound", "what + is"),
        "mouseless": ("suffix", "mouse"),
        "neccesary": ("sound", "necessary"),
        "dysregulation": ("root", "regulation"),
        "humidifier": ("lancaster", "humidity"),
    }
    assert match(" ".join(expected)) == expected
    assert {rule for rule, _ in expected.values()} == set(fk.Embedding.lookup)


def test_doubtful_words_stay_unmatched_unless_asked_for(match):
    doubtful = "THW Quora 1.5 мой " + "ab" * 5000
    assert set(match(doubtful, "the quora's quorum 15 мои").values()) == {(None, None)}
    assert match("THW", lookup=["nearest"]) == {"THW": ("nearest", "the")}


def test_a_frequent_word_is_no_slip_for_a_rarer_one(match):
    assert match("barista")["barista"] == ("spelling", "batista")
    assert match("barista " * 4)["barista"] == (None, None)


def test_a_number_is_rounded_if_the_set_has_no_masks(match):
    assert match("7198", "the 7000 7100 1000") == {"7198": ("digits", "7100")}


def test_the_order_decides(match):
    assert match("Apple", lookup=["lower", "exact"]) == {"Apple": ("lower", "apple")}
    assert match("APPLE", lookup=["exact"]) == {"APPLE": (None, None)}
    assert match("chain", "chains", lookup=["plural"]) == {"chain": ("plural", "chains")}


def test_ties_go_to_the_earlier_word_of_the_file(match):
    for first, second in (("patch", "catch"), ("catch", "patch")):
        assert match("xatch", f"{first} {second}", lookup=["nearest"])["xatch"][1] == first


def test_rules_of_ones_own(match):
    lookup = ["exact", {"nyc": ["city", "nowhere"], "city": "Paris"}, lambda word: word[::-1]]
    assert match("NYC city eht other", lookup=lookup) == {
        "NYC": ("own 1", "city"),
        "city": ("exact", "city"),
        "eht": ("own 2", "the"),
        "other": (None, None),
    }


def test_another_language(match):
    found = match("городами", "город", lookup=["snowball"], language="russian")
    assert found == {"городами": ("snowball", "город")}
    found = match("людьми другое", "человек", language="russian")
    assert found == {"людьми": ("lemma", "человек"), "другое": (None, None)}

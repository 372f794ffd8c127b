import pytest

from featurekit import text


def test_censored_words_are_masked(run):
    words = [
        "f**k",
        "sh*t",
        "a**",
        "б**ть",
        "F***ING",
        "b*tch",
        "a*s",
        "х*й",
        "motherf*cker",
        "bullsh**",
        "f*c*ing",
    ]
    assert run(text.mask_fwords, [f"oh, {word}!" for word in words]) == ["oh, FWORD!"] * len(words)


def test_other_stars_stay(run):
    rows = [
        *("2*3", "5 * 3", "*emphasis*", "**bold**", "**two words**", "*two words*", "***", "x*y"),
        *("A* search", "note*", "char** argv", "x**2", "x**y", "width*height", "2*pi*r", "E*TRADE"),
        *("y=m*ab", "**Note**: so", "これは**大事**です", "**중요**합니다"),
    ]
    assert run(text.mask_fwords, rows) == rows


@pytest.mark.parametrize(
    ("function", "given", "expected"),
    [
        (text.mask_fwords, "**oh sh*t** and *f**k* my a**", "**oh FWORD** and *FWORD* my FWORD"),
        (text.mask_urls, "See https://example.org/a?b=1. (www.example.org)", "See URL. (URL)"),
        (text.mask_urls, "http://example.org/Ф_(x), awww.so", "URL, awww.so"),
        (text.mask_urls, "これはhttp://example.orgです", "これは URL です"),
        (text.mask_urls, "http://example.org/a—and more", "URL—and more"),
        (text.mask_urls, "www.example.org/a–b——看 www.example.org😀", "URL——看 URL😀"),
        (text.mask_emails, "to a.b+c@mail.example.org. 5@3.50 @me", "to EMAIL. 5@3.50 @me"),
        (text.mask_handles, "@me_1, (@you) a@example.org @5", "HANDLE, (HANDLE) a@example.org @5"),
        (text.mask_emoji, "hi😀😀😀 👨\u200d👩\u200d👧", "hi EMOJI EMOJI EMOJI EMOJI"),
        (text.mask_emoji, "🇫🇷 👍🏽 ❤ 1\ufe0f\u20e3, 1 # © ™", "EMOJI EMOJI EMOJI EMOJI, 1 # © ™"),
        (text.mask_emoji, "⌚", "EMOJI"),
        (text.mask_numbers, "3.14, 1,000 or 5kg ٣.", "NUMBER, NUMBER or NUMBER kg NUMBER."),
        (text.mask_digits, "1 22 333 4444 55555 7777777", "1 ## ### #### ##### #####"),
    ],
)
def test_examples(run, function, given, expected):
    assert run(function, given) == expected


@pytest.mark.parametrize(
    ("function", "masked"),
    [
        (text.mask_urls, "https://example.com/a"),
        (text.mask_urls, "www.example.com"),
        (text.mask_emails, "me@example.com"),
        (text.mask_handles, "@me"),
        (text.mask_fwords, "f**k"),
    ],
)
def test_text_that_touches_a_mask_stays(run, function, masked):
    beside = ["에서", "ㅋㅋ", "ーです", "ｶﾞ", "𠮷野家", "ＯＫ", "ครับ", "ລາວ", "ក", "က"]
    found = run(function, [f"{word}{masked}{word}" for word in beside], "X")
    assert found == [f"{word} X {word}" for word in beside]


def test_a_token_is_literal_and_an_empty_one_joins_no_words(run):
    assert run(text.mask_numbers, "pay 5.", "$0") == "pay $0."
    assert run(text.mask_emoji, "one😀two", "") == "one two"

import numpy as np
import polars as pl
import pytest

import featurekit as fk
from featurekit import typography

# For each column of the profile: a text, and its value worked out by hand.
EXAMPLES = {
    "length": ("ёж 日", 4),
    "words": ("за́мок, हिन्दी 12", 3),
    "unique_words": ("Да да нет", 2),
    "mean_word_length": ("a, bcd", 2),
    "question_marks": ("a? b？ c؟", 3),
    "has_no_question_mark": ("no", 1),
    "ends_with_question_mark": ("«Кто?» ", 1),
    "ends_with_full_stop": ("です。", 1),
    "ends_with_colon": ("these:", 1),
    "ends_without_punctuation": ("Who? «Муму»", 1),
    "punctuation": ("a, «b»+", 3),
    "repeated_punctuation": ("a?! b??? c?", 2),
    "ellipses": ("a… b...", 1),
    "dotted_ellipses": ("a… b... c.", 1),
    "hyphens_as_dashes": ("a - b, c-d, e--f", 2),
    "brackets": ("(a) [b", 3),
    "unbalanced_brackets": ("(a) b) [c", 2),
    "unbalanced_quotes": ('„a“ “b” «c "d', 2),
    "spaces_before_punctuation": ("a , b ? c.", 2),
    "missing_spaces_after_punctuation": ("a,b end.Start J.K. 1,5 日,本", 2),
    "spaces_inside_brackets": ("( a ) «b »", 3),
    "double_spaces": ("a  b    c d", 2),
    "has_outer_space": ("a ", 1),
    "capitals": ("Ая ΩB", 3),
    "capital_share": ("Abcd", 0.25),
    "capitalized_words": ("Anna Иванова NASA iPad", 2),
    "words_in_capitals": ("НЕ ТАК, Я iOS CDs", 2),
    "starts_lowercase": ("«кто»", 1),
    "rare_capitals": ("ЁЬЪЫ ёА", 4),
    "yo_letters": ("Ёж её", 2),
    "digits": ("12 ٣", 3),
    "numbers": ("3.14 1,000, 7", 3),
    "years": ("1812 1941-1945 12.04.1961 3000 12345 3.1415", 4),
    "initials": ("А. С. Пушкин, J.K. in СССР.", 4),
    "latin_words": ("это café au", 2),
    "mixed_script_words": ("Mосквa Moscow Москва", 1),
    "unusual_characters": ("№5 * «a» — b?", 2),
    "straight_quotes": ('"a"', 2),
    "single_quotes": ("'a", 1),
    "angle_quotes": ("«a»", 2),
    "curly_quotes": ("“a”", 2),
    "curly_single_quotes": ("‘a’", 2),
    "low_quotes": ("„a“", 1),
    "corner_quotes": ("「a」", 2),
    "backtick_quotes": ("`a`", 2),
    "hyphen_dashes": ("a-b—", 1),
    "en_dashes": ("a–b-", 1),
    "em_dashes": ("a—b-", 1),
    "minus_dashes": ("−1-", 1),
    "exclamation_share": ("a!", 0.5),
    "question_share": ("a?", 0.5),
    "full_stop_share": ("a.", 0.5),
    "comma_share": ("a,", 0.5),
    "colon_share": ("a:", 0.5),
    "semicolon_share": ("a;", 0.5),
    "straight_quote_share": ('a"', 0.5),
    "opening_angle_quote_share": ("«ab»", 0.25),
    "first_word_length": ("«Кто» это", 3),
    "last_word_length": ("Кто такой?!", 5),
}


def test_every_column_of_the_profile():
    table = pl.DataFrame({"t": [row for row, _ in EXAMPLES.values()]}).select(
        typography.profile("t")
    )
    assert set(table.columns) == set(EXAMPLES)
    found = {name: table[name][at] for at, name in enumerate(EXAMPLES)}
    assert found == {name: value for name, (_, value) in EXAMPLES.items()}
    assert all(column.min() < column.max() for column in table)


def test_the_profile_is_a_finite_feature_in_which_null_is_empty(tmp_path):
    frame = pl.DataFrame({"t": [None, "", " ", "?", "Кто?"]})
    style = fk.Columns(typography.profile("t"), typography.profile("t", prefix="again_"))
    recipe = fk.Recipe(splits={"train": frame}, features={"style": style})
    values = fk.build(recipe, cache=tmp_path)["train"].table("style").to_numpy()
    assert np.isfinite(values).all()
    assert values[0].tolist() == values[1].tolist()


@pytest.mark.parametrize(
    ("signal", "expected"),
    [
        (typography.first_word("t"), "Кто"),
        (typography.last_word("t"), "1812"),
        (typography.quotes("t"), 2),
        (typography.dashes("t"), 1),
        (typography.share("t", "^]-"), 1 / 16),
        (typography.misspellings("t", ["КТО"]), 1),
        (typography.word_frequencies("t", {"кто": 7}), [7, 0, 0]),
    ],
)
def test_signals_beside_the_profile_keep_nulls(signal, expected):
    frame = pl.DataFrame({"t": ["«Кто» эта - 1812", None]})
    assert frame.select(signal).to_series().to_list() == [expected, None]


def test_an_unknown_kind_is_refused():
    with pytest.raises(fk.FeaturekitError, match='Did you mean "angle"'):
        typography.quotes("t", "angel")


def test_readability_counts_sentences_and_paragraphs():
    texts = ["It costs 3.50 at example.com now. Wonderful!\n\n Really? ", None]
    table = pl.DataFrame({"t": texts}).select(typography.readability("t"))
    assert table.select("sentences", "paragraphs", "longest_sentence").rows() == [
        (3, 2, 8),
        (0, 0, 0),
    ]
    assert table["lix"][0] == pytest.approx(10 / 3 + 100 * 2 / 10)
    assert np.isfinite(table.to_numpy()).all()

import random
import re
import unicodedata

import pytest

import featurekit as fk
from featurekit import text

FAMILY = "👨\u200d👩\u200d👧"


@pytest.mark.parametrize(
    ("function", "given", "expected"),
    [
        (text.normalize, " a\u00a0 b\t\r\nc\x00d ", "a b c d"),
        (text.normalize, "\ufeffСтра\u00adна \u200b и\u0306", "Страна й"),
        (text.normalize, "e\u200b\u0301", "é"),
        (text.normalize, "ﬁne Ｗｉｄｅ１ ｶﾞ 𝐛𝐨𝐥𝐝", "fine Wide1 ガ bold"),
        (text.normalize, f"10² ½ № … Ё {FAMILY} می\u200cروم", None),
        (text.normalize, "don\x92t \x93a\x94\x97\x805\x85 c\x9cur\x81b", "don’t “a”—€5… cœur b"),
        (text.fix_mojibake, "donâ€™t cafÃ© naïve", "don’t café naïve"),
        (text.fix_mojibake, "í\xa0½í¸\x80", "😀"),
        (text.fix_mojibake, "NÃO  “é” &amp; ﬁ Ёж 日本語\r\n", None),
        (text.space_punctuation, "Кто  там?! «Он»,-да", "Кто там ? ! « Он » , - да"),
        (text.space_punctuation, f"за́мок हिन्दी।{FAMILY}👍🏽", f"за́мок हिन्दी । {FAMILY} 👍🏽"),
        (text.squeeze_spaces, "\n a \t b\u3000c ", "a b c"),
        (text.normalize_quotes, "«a» „b“ ‘c’ don’t", '"a" "b" \'c\' don\'t'),
        (text.normalize_dashes, "a—b–c−1 コーヒー", "a-b-c-1 コーヒー"),
        (text.fold_accents, "Café Łódź nai\u0308ve Việt Søren ß", "Cafe Lodz naive Viet Soren ß"),
        (text.fold_accents, "й ё и\u0306 за́мок ά が हिन्दी 한글", None),
        (text.squeeze_repeats, "sooooo дааааа!!!!!", "sooo дааа!!!"),
        (text.squeeze_repeats, "www III 1000000 ١٠٠٠٠٠ ...", None),
        (text.shape, "Что было в 1812?", "Аа а а 0000?"),
        (text.shape, "NASA's iPad, НЕ за́мок 日本語", "AA'a aAa, АА а x"),
    ],
)
def test_examples(run, function, given, expected):
    assert run(function, given) == (expected or given)


@pytest.mark.parametrize("encoding", ["latin-1", "cp1251"])
def test_text_that_was_read_in_the_wrong_encoding_comes_back(run, encoding):
    rows = ["It’s a café — déjà vu", "Привет, как дела?"]
    assert run(text.fix_mojibake, [row.encode().decode(encoding) for row in rows]) == rows


def test_normalize_composes_whatever_nfc_would(run):
    changed = [
        c for c in map(chr, range(0x2100, 0xD800)) if not unicodedata.is_normalized("NFC", c)
    ]
    changed += ["\u037e", "\u1f71", "\u0958", "\uf900", "か\u3099", "\u1112\u1161"]
    assert run(text.normalize, changed) == [unicodedata.normalize("NFC", c) for c in changed]


@pytest.mark.parametrize("keep", [1, 2, 3])
def test_squeeze_repeats_agrees_with_a_back_reference(run, keep):
    draw = random.Random(keep)
    rows = ["".join(draw.choices("aя0😀\n", k=draw.randrange(9))) for _ in range(3000)]
    expected = [re.sub(r"(\D)\1+", lambda found: found[0][:keep], row) for row in rows]
    assert run(text.squeeze_repeats, rows, keep) == expected


def test_squeeze_repeats_refuses_to_keep_nothing():
    with pytest.raises(fk.FeaturekitError, match="from 1 to 100"):
        text.squeeze_repeats("t", keep=0)

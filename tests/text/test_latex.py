import pytest

from featurekit import text

FORMULAS = [
    "[math] f(x) [math]",
    *("[math]x^2[/math]", r"[MATH] n [\math]", "$x$", "$2x + 1$", "$xy$", "$a + b = c$", "$5$"),
    *(r"$e^ {-\ln x} $", "$ x = 1 $", "$$x$$", "$$ a + b $$", "$$\nE = mc^2\n$$", r"\(x\)"),
    *(r"\[ a \\[2pt] b \]", r"[math]$\int$ x[/math]", r"\begin{align*} x \end{align*}"),
    r"\begin{array} \begin{array} a \end{array} b \end{array}",
]


def test_formulas_go_and_the_text_between_stays(run):
    rows = [f"if {formula} and also {formula} then" for formula in FORMULAS]
    assert run(text.strip_latex, rows) == ["if and also then"] * len(rows)
    assert run(text.strip_latex, rows, "M") == ["if M and also M then"] * len(rows)


def test_prices_stay(run):
    rows = [
        *("$50 to $100", "$5-$10", "50$ or 100$", "$5 or 10$", "US$5, A$ 6", "made $$ and more $$"),
        *("$$$", "$HOME/$USER", "A$AP and Ke$ha", r"\$x\$", "in $ or in $?", "[math] unclosed"),
        *("$5,$6", "[math] opens and [math] does too", "costs $20 (in $)", "$#@$!"),
    ]
    assert run(text.strip_latex, rows) == rows


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("pay $5 for $x$.", "pay $5 for $1."),
        (r"a\(x\)\(y\)b", "a $1 $1 b"),
        ("[math] open, [math]x[/math]?", "[math] open, $1?"),
    ],
)
def test_the_token_is_literal_and_a_word_of_its_own(run, given, expected):
    assert run(text.strip_latex, given, token="$1") == expected

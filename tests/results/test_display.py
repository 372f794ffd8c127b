from featurekit.results.display import aligned


def test_columns_line_up_in_a_terminal():
    rows = [["語語語", 1], ["e\u0301", 200], ["a\nb", ""]]
    assert list(aligned(["name", "n>"], rows)) == [
        "name      n",
        "語語語    1",
        "e\u0301       200",
        "a\\nb",
    ]

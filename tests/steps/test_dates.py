from datetime import date

import polars as pl
import pytest

import featurekit as fk


@pytest.mark.parametrize(
    ("cells", "form"),
    [
        ([date(2024, 2, 28), None, date(2024, 3, 1)], None),
        (["2024-02-28", " ", "2024-03-01T02:00:00.0+02:00"], None),
        (["28/02/2024", None, "1/3/2024"], "%d/%m/%Y"),
    ],
)
def test_parts_and_age(build_frames, cells, form):
    rows = pl.DataFrame({"day": cells})
    built = build_frames({"d": fk.Dates("day", form)}, rows[:2], rows)
    expected = [(2024, 2, 28, 3, 0, 0), (None,) * 6, (2024, 3, 1, 5, 0, -2)]
    assert built["test"].table("d").rows() == expected


def test_no_order_of_day_and_month_is_guessed(build_frames):
    with pytest.raises(fk.FeaturekitError, match='"03/04/2024" is no date'):
        build_frames({"d": fk.Dates("day")}, pl.DataFrame({"day": ["03/04/2024"]}))

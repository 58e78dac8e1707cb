import pytest

from motorwatch_cloud.plant.areas import is_within, with_wider


@pytest.mark.parametrize(
    ("area", "wider", "expected"),
    [
        ("Mill/Line 2", "Mill", True),
        ("Mill / Line  2/", "mill/LINE 2", True),
        ("MU\N{COMBINING DIAERESIS}HLE/Straße", "mühle/STRASSE", True),
        (None, "", True),
        ("Miller", "Mill", False),
        ("Mill/Line 20", "Mill/Line 2", False),
        ("Mill", "Mill/Line 2", False),
        (None, "Mill", False),
    ],
)
def test_an_area_holds_its_sub_areas_however_they_are_typed(area, wider, expected):
    assert is_within(area, wider) == expected


def test_each_area_is_listed_once_under_the_wider_ones():
    listed = with_wider(["mill/Line 1", "Mill / Line 2", "Mill 2", None, "/", "Mill/line 2"])
    assert listed == ["Mill", "Mill/Line 1", "Mill/Line 2", "Mill 2"]

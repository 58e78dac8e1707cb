import math
from collections import Counter

import pytest
from benchmarks.accuracy.bearing_estimates import errors

from motorwatch_core.plant.bearings import Geometry, Orders
from motorwatch_core.plant.catalogue import listed, look_up
from motorwatch_core.plant.designations import read_designation

ANGLES_DEG = {"deep_groove": 0, "cylindrical": 0, "angular": 40, "double_row": 28, "spherical": 10}
SUFFIXES = {"angular": "B", "double_row": "A"}


@pytest.mark.parametrize("row", listed(), ids=lambda row: row.designation.number)
def test_row_describes_a_bearing_that_fits_its_iso_size(row):
    size, orders = row.designation, row.orders
    assert look_up(f"{row.makers[0]} {size.number} {SUFFIXES.get(size.type, '')}") == orders
    is_radial, elements = not ANGLES_DEG[size.type], round(orders.bpfo + orders.bpfi)
    assert orders.bpfo + orders.bpfi == pytest.approx(elements, abs=0.005 if is_radial else 0.04)
    assert orders.ftf == pytest.approx(orders.bpfo / elements, abs=0.003 if is_radial else 0.004)

    # Orders fix only the ratio of ball to pitch diameter. With the pitch circle midway between bore and
    # outside, the balls must fill about half of the section, and fit round the circle.
    pitch, angle = (size.bore_mm + size.outside_mm) / 2, ANGLES_DEG[size.type]
    ball = pitch * (orders.bpfi - orders.bpfo) / elements / math.cos(math.radians(angle))
    assert 0.45 < ball / ((size.outside_mm - size.bore_mm) / 2) < 0.68
    assert 0.5 < elements * ball / (math.pi * pitch) < (0.9 if is_radial else 0.97)
    spin = Geometry(elements, ball, pitch, angle).orders().bsf
    assert orders.bsf == pytest.approx(spin, rel=0.01 if is_radial else 0.05)


def test_every_row_has_a_source_and_no_maker_is_in_two_rows_of_a_number():
    assert {row.source for row in listed()} == {"cwru", "timken", "phm"}
    assert max(Counter((row.designation, maker) for row in listed() for maker in row.makers).values()) == 1


def test_a_row_of_one_maker_is_taken_for_no_other():
    alone = [row.designation.number for row in listed() if len(row.makers) == 1]
    assert {look_up(number).estimated for number in alone} == {True}


def test_the_cwru_bearings_have_their_published_orders():
    assert look_up("6205") == Orders(3.5848, 5.4152, 2.3567, 0.3983)
    assert look_up("6203") == Orders(3.053, 4.9469, 1.9937, 0.3817)


@pytest.mark.parametrize(
    ("number", "bpfo"),
    [
        ("6204", Geometry(8, 7.94, 34.57).orders().bpfo),  # Lee, Kim and Kim (2024).
        ("6206", Geometry(9, 9.525, 46).orders().bpfo),
        ("6208", Geometry(9, 12, 60).orders().bpfo),  # Thuan and Hong (2023).
        ("NU205", 5.2325),  # Hou et al. (2025).
        ("NU206", 5.24),  # Schnur et al. (2025).
    ],
)
def test_orders_agree_with_bearings_described_by_data_sets(number, bpfo):
    assert look_up(number).bpfo == pytest.approx(bpfo, rel=0.01)


@pytest.mark.parametrize(
    "printed", ["6205-2RS", "6205 ZZ C3", "SKF 6205-2Z/C3", "fag6205.2rsr", "62052RS", " 6205DDU ", "6205 EE"]
)
def test_a_number_is_found_as_a_nameplate_prints_it(printed):
    assert look_up(printed) == look_up("6205")


@pytest.mark.parametrize("printed", ["nu 210 ecp", "NU210E", "FAG NU-210-E-XL-TVP2"])
def test_roller_bearings_are_found(printed):
    assert look_up(printed).bpfo == 6.752


@pytest.mark.parametrize(
    "printed",
    [
        *("62052", "16205", "6205 ETN9", "6309/6207", "6299", "205", "", "C 2216", "SN 210", "5308 E"),
        *("40BC32", "26BC02", "7210/7310", "needle 50x90", "52x25", "50x55x7", "0x0", "51110", "608/609"),
    ],
)
def test_another_bearing_is_not_mistaken_for_a_known_one(printed):
    assert look_up(printed) is None


@pytest.mark.parametrize(
    ("printed", "number"),
    [
        ("25BC02JPP3", "6205"),
        ("30bc02xpp30a26", "6206"),
        ("17BC02", "6203"),
        ("100BC03J30X", "6320"),
        ("55BC10", "6011"),
        ("25BC02 (6205)", "6205"),
        ("80RU03M30", "NU 316"),
        ("60BT03", "7312 B"),
        ("NJ 310 ECP", "NU 310"),
        ("N310", "NU 310"),
        ("NUP 310 E", "NU 310"),
        ("5208 A-2Z", "3208 A"),
        ("22216 EK/C3 SKF", "SKF 22216"),
        ("6205 3300 rpm", "6205"),
        ("6205-2RS C3", "6205"),
        ("SKF 6309 ZZ", "6309"),
        ("55BC03J30X", "6311"),
        ("NJ 316", "NU 316"),
        ("N 316", "NU 316"),
        ("130BC03", "6326"),
        ("7310 BECBP", "SKF 7310 B"),
        ("7310-B-XL-TVP", "FAG 7310 B"),
        ("22216-E1-XL-K", "FAG 22216"),
    ],
)
def test_another_name_of_a_listed_bearing_gives_its_row(printed, number):
    assert look_up(printed) == look_up(number)
    assert not look_up(printed).estimated


def test_every_number_that_the_first_release_listed_still_has_its_row():
    sizes = [*range(23), 24]
    balls = [f"6{series}{size:02}" for series in "023" for size in sizes]
    rollers = [f"NU {series}{size:02}" for series in "23" for size in sizes if size >= 4 and size != 21]
    assert [number for number in balls + rollers if look_up(number).estimated] == ["6209", "6218"]  # As then.


def test_the_makers_own_figures_are_met():
    assert look_up("6310") == Orders(3.047, 4.953, 1.981, 0.381)  # Timken's 310K.
    assert look_up("FAG 22220-E1-XL-K").bpfo == pytest.approx(7.6149, abs=0.002)


def test_a_maker_that_builds_it_otherwise_gets_its_own_row_or_an_estimate():
    assert look_up("NTN 6203").estimated
    assert look_up("6218").estimated
    assert look_up("SKF 6218") == Orders(4.559, 6.441, 2.838, 0.414)
    assert look_up("6218 nsk") == Orders(4.111, 5.889, 2.723, 0.411)


@pytest.mark.parametrize(
    ("printed", "twin"),
    [
        ("62205-2RS", "6205"),
        ("UCP 208-24", "6208"),
        ("UC201", "6204"),
        ("NU 2210", "NU 210"),
        ("22216", "SKF 22216"),
        ("22216 EK", "SKF 22216"),
        ("SAF 22516", "SKF 22216"),
        ("7310 BECBM", "SKF 7310"),
        ("6209", "SKF 6209"),
        ("63005-2RS1", "6005"),
        ("FAG 22213 CC/W33", "22213"),
        ("3208", "3208 A"),
        ("22216 E", "SKF 22216"),
        ("205KDD", "6205"),
        ("MRC 310SZZ", "6310"),
        ("SB 205", "6205"),
        ("QJ 316", "7316 B"),
        ("25x52x15", "6205"),
        ("Spherical roller 65 × 120 mm", "22213"),
    ],
)
def test_an_unlisted_design_is_estimated_from_the_listed_one_of_its_size(printed, twin):
    assert look_up(printed).estimated
    assert look_up(printed).bpfo == pytest.approx(look_up(twin).bpfo, rel=0.002)


@pytest.mark.parametrize(
    ("printed", "kind", "bore_mm", "outside_mm"),
    [
        ("608-2RS", "deep_groove", 8, 22),
        ("62/22 ZZ", "deep_groove", 22, 50),
        ("16005", "deep_groove", 25, 47),
        ("61805-2RZ", "deep_groove", 25, 37),
        ("6910", "deep_groove", 50, 72),
        ("6344 M/C3", "deep_groove", 220, 460),
        ("NU 248", "cylindrical", 240, 440),
        ("7010 CD/P4A", "angular", 50, 80),
        ("71910 ACD", "angular", 50, 72),
        ("21310 E", "spherical", 50, 110),
        ("23024 CC/W33", "spherical", 120, 180),
        ("23122", "spherical", 110, 180),
        ("23220", "spherical", 100, 180),
        ("30210", "spherical", 50, 90),
        ("32010 X", "spherical", 50, 80),
        ("31310", "spherical", 50, 110),
        ("1309 EKTN9", "spherical", 45, 100),
        ("2216", "spherical", 80, 140),
        ("tapered 50x90", "spherical", 50, 90),
    ],
)
def test_a_series_without_rows_has_its_iso_size_and_is_estimated(printed, kind, bore_mm, outside_mm):
    size = read_designation(printed)
    assert size.type == kind
    assert size.bore_mm == bore_mm
    assert size.outside_mm == outside_mm
    assert look_up(printed).estimated


def test_a_smaller_contact_angle_parts_the_races_orders_further():
    assert look_up("7312 CD").bpfo < look_up("7312 AC").bpfo < look_up("7312 B").bpfo


def test_a_size_with_no_row_is_estimated_close_to_the_real_bearing():
    assert look_up("6410").estimated
    assert look_up("6410").bpfo == pytest.approx(2.54, rel=0.02)  # SKF's and FAG's, in the list `phm`.


def test_most_rows_are_estimated_within_two_percent_from_the_others():
    close = [errors(row)[0] <= 0.02 for row in listed() if row.designation.type != "spherical"]
    assert sum(close) / len(close) > 0.75

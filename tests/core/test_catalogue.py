import math
from collections import Counter

import pytest

from motorwatch_core.plant.bearings import Geometry, Orders
from motorwatch_core.plant.catalogue import look_up, rows


@pytest.mark.parametrize("row", rows(), ids=lambda row: row["number"])
def test_row_describes_a_bearing_that_fits_its_iso_size(row):
    orders = look_up(f"{row['makers'].split()[0]} {row['number']}")
    elements, bore, outside = int(row["elements"]), int(row["bore_mm"]), int(row["outside_mm"])
    assert orders.bpfo == float(row["bpfo"])
    assert orders.bpfo + orders.bpfi == pytest.approx(elements, abs=0.005)
    assert orders.ftf == pytest.approx(orders.bpfo / elements, abs=0.003)

    # Orders fix only the ratio of ball to pitch diameter. With the pitch circle midway between bore and
    # outside, the balls must fill about half of the section, and fit round the circle.
    pitch = (bore + outside) / 2
    ball = pitch * (orders.bpfi - orders.bpfo) / elements
    assert 0.45 < ball / ((outside - bore) / 2) < 0.68
    assert 0.5 < elements * ball / (math.pi * pitch) < 0.9
    assert orders.bsf == pytest.approx(Geometry(elements, ball, pitch).orders().bsf, rel=0.01)


def test_every_row_has_a_source_and_two_makers_that_agree():
    assert all(row["source"] in ("cwru", "phm") and len(row["makers"].split()) >= 2 for row in rows())
    assert max(Counter((row["number"], m) for row in rows() for m in row["makers"].split()).values()) == 1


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
    "printed", ["62052", "16205", "62205-2RS", "NU 2210", "6205 ETN9", "6309/6207", "6299", "205", ""]
)
def test_another_bearing_is_not_mistaken_for_a_listed_one(printed):
    assert look_up(printed) is None


def test_a_maker_that_builds_it_otherwise_does_not_get_the_others_orders():
    assert look_up("NTN 6203") is None
    assert look_up("6218") is None
    assert look_up("SKF 6218").bpfo == 4.559
    assert look_up("6218 nsk").bpfo == 4.111

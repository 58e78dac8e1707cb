"""What the monitor knows and says of each point."""

from itertools import groupby

from tests.models.motors import Logger, monitor

from motorwatch_core.plant.motor import Nameplate
from motorwatch_models.kinematics.train import shaft_at


def test_a_second_sensor_that_learns_makes_no_report_of_its_own():
    watched, conditions = monitor(), []
    loggers = {point: Logger(node=point) for point in ("drive_end", "non_drive_end")}
    for _ in range(8):
        for point, logger in loggers.items():
            watched.feed(logger(12), point)
            conditions.append(watched.condition)
    steps = {one.learned for one in conditions[1:]}
    assert len(steps) > 2
    assert len(list(groupby(conditions[1:]))) == len(steps)


def test_an_unlisted_point_is_on_the_shaft_of_its_bearing():
    belt = {"kind": "belt", "to": "fan", "ratio": 0.7}
    bearing = {"kind": "bearing", "shaft": "fan", "bearing": "6205", "point": "b7"}
    assert shaft_at(Nameplate(train=[belt, bearing]), "b7").name == "fan"

import pytest

from motorwatch_cloud.analysis.history import running
from motorwatch_cloud.series.trends import TrendPoint
from motorwatch_core.plant.motor import Nameplate


def trend(*levels):
    return [TrendPoint(time=time, min=level, mean=level, max=level) for time, level in enumerate(levels)]


@pytest.mark.parametrize(
    ("beside", "kept"), [({}, [0.4, 0.02]), ({"speed": trend(1500, 1500, 1500)}, [0.4, 0.004, 0.02])]
)
def test_acceleration_shows_the_stops_only_if_nothing_else_can(beside, kept):
    found = running({"acceleration": trend(0.4, 0.004, 0.02)} | beside, Nameplate())
    assert [point.mean for point in found["acceleration"]] == kept

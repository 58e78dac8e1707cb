"""A small plant with areas, run hours and forecasts."""

from tests.cloud.plant import HOUR, NOW, alarm

from motorwatch_cloud.plant import motors
from motorwatch_cloud.series import motor_days
from motorwatch_core.data.run_span import RunSpan
from motorwatch_core.finding import Trend
from motorwatch_core.plant.motor import Nameplate

DAY = 24 * HOUR
NAMEPLATES = {
    "pump": Nameplate(name="Feed pump", area="Mill/Line 1", criticality="high"),
    "fan": Nameplate(area="Mill/Line 2", criticality="low"),
    "kiln": Nameplate(area="Kiln"),
    "spare": Nameplate(),
}


def three_areas(database):
    with database.write() as db:
        motors.patch(db, NAMEPLATES)


def ran(database, motor, hours, until=NOW):
    starts = [until - (count + 1) * HOUR for count in range(hours)]
    spans = [(motor, RunSpan(start, start + HOUR, True)) for start in starts]
    with database.write() as db:
        motor_days.note(db, [(motor, int(start // HOUR)) for start in starts], spans)


def due_in(sink, motor, days):
    alarm(sink, motor, "bearing_outer_race", trend=Trend("rising", 1, act_by=NOW + days * DAY))

from tests.models.motors import START, Logger, monitor

from motorwatch_core.data.columns import in_columns
from motorwatch_core.protocol.batch import Batch, MotorReport


def test_an_alert_from_a_clock_that_was_ahead_stays_one_alert_and_clears(api, sink):
    watched, log = monitor(rated_power_kw=22), Logger()
    ahead = Logger(start=2 * START)(50, vibration=3.5)
    for readings, state in ((ahead, "active"), (log(50, vibration=3.5), "active"), (log(100), "cleared")):
        findings = watched.observe(in_columns(readings)).changed
        sink.commit(Batch(motors=[MotorReport("m", watched.condition, findings)]))
        assert [alert["state"] for alert in api.get("/alerts").json()["items"]] == [state]

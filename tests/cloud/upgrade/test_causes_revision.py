"""A store of revision `causes`, whose fan has a train, an alert with another real cause, and a forecast."""

import sqlalchemy as sa
from tests.cloud.plant import BELTED_FAN
from tests.edge.stores import rows_of

from motorwatch_cloud.alerts.alerts import alerts, events
from motorwatch_cloud.alerts.selection import Selection
from motorwatch_cloud.alerts.views import alert_view
from motorwatch_cloud.analysis.verdicts import known_stretches
from motorwatch_cloud.plant import motors
from motorwatch_core.plant.motor import Nameplate


def test_the_train_the_real_cause_and_the_forecast_are_kept(stored):
    database = stored("fourth")
    closed, going_on = map(alert_view, rows_of(database, alerts))
    assert closed.cause == "belt"
    assert going_on.outlook["Remaining life"] == "9 days to 40 days"
    with database.read() as db:
        assert motors.get(db, "m").train == Nameplate(**BELTED_FAN).train
        assert "unbalance" not in [stretch.label for stretch in known_stretches(db, "m")]
        by_cause = Selection(search=f"{closed.title} BELT", news_since=closed.raised_at).query(db, "closed")
        assert db.execute(by_cause).one().id == closed.id
        assert (
            db.scalar(sa.select(alerts.c.act_by).filter_by(id=going_on.id))
            == going_on.evidence["trend"]["act_by"]
        )
    assert [one.verdict for one in rows_of(database, events) if one.kind == "closed"] == ["confirmed"]

"""The page that lists all motors, the worst first."""

from collections import Counter

import sqlalchemy as sa
from fastapi import APIRouter, Response

from motorwatch_cloud.alerts.views import alert_view
from motorwatch_cloud.api.routes.plant import alerts_on_no_motor
from motorwatch_cloud.availability.standing import Standing, of_all
from motorwatch_cloud.notifications.targets import WITH_COUNTS
from motorwatch_cloud.series import rejections
from motorwatch_cloud.upkeep import warnings
from motorwatch_cloud.web.plant_rows import plant_rows
from motorwatch_cloud.web.rendering import ROWS, PageRoute, Visit
from motorwatch_cloud.web.words import STALE_S
from motorwatch_core.protocol.batch import BROKER_GAP, UNREAD_TOPIC

router = APIRouter(route_class=PageRoute)


@router.get("/")
def plant(visit: Visit, standing: Standing | None = None, q: str = "") -> Response:
    with visit.services.database.read() as db:
        everything = of_all(db, visit.services.trouble())
        others = [alert_view(row) for row in alerts_on_no_motor(db)]
        targets = db.execute(WITH_COUNTS).all()
        refusals = _refusals(db, visit.services.clock())
    chosen = [one for one in everything if standing in (None, one.standing)]
    if wanted := q.strip().casefold():
        texts = (f"{one.status.id} {one.status.nameplate.name or ''}".casefold() for one in chosen)
        chosen = [one for one, text in zip(chosen, texts, strict=True) if wanted in text]
    elif standing is None:
        chosen = [one for one in chosen if one.standing != "retired"]
    counts, now = Counter(one.standing for one in everything), visit.services.clock()
    troubles = [
        visit.services.trouble(),
        *(f"{source}: {warning}" for source, warning in warnings(visit.services).items()),
        *(f"Notifications to {one.name} are failing." for one in targets if one.error),
        *(f"Notifications that {one.name} refused: {one.refused}." for one in targets if one.refused),
    ]
    with visit.services.database.read() as db:
        rows = plant_rows(db, chosen[:ROWS], now)
    return visit.page(
        "plant",
        rows=rows,
        others=others,
        more=len(chosen[ROWS:]),
        counts=counts,
        standing=standing,
        q=q,
        troubles=filter(None, troubles),
        refusals=refusals,
    )


def _refusals(db: sa.Connection, now: float) -> list[str]:
    """Tell of the latest of each kind, if it is recent."""
    column = rejections.rejections.c
    recent, twins = column.last_at > now - STALE_S, column.reason == rejections.SAME_ID
    # A gap is among the warnings, and sound devices send on topics that no input reads.
    refused = ~twins & column.reason.not_in([BROKER_GAP, UNREAD_TOPIC])
    kinds = {"Two boards seem to share the id {!r}.": twins, "A message from {!r} was refused.": refused}
    return [
        text.format(last.node or last.topic)
        for text, kind in kinds.items()
        for last, _ in rejections.newest(db, 1, recent, kind)
    ]

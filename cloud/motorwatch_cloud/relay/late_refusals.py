"""Takes out of the outcome of a post what its pipeline took, and the store then refused."""

from collections.abc import Sequence

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.series.rejections import rejections
from motorwatch_cloud.store.bulk import among, select_among
from motorwatch_core.protocol.batch import Rejection
from motorwatch_core.protocol.posts import OTHER_SITE, Outcome, Refusal

_OF_THE_STORE = (OTHER_SITE, "too_many_series", "unstorable")
_LATEST = rejections.select().where(rejections.c.reason.in_(_OF_THE_STORE), among(rejections.c.node))


def add_to(db: sa.Connection, outcomes: Sequence[Outcome]) -> None:
    """A refusal counts for each post of its node that had arrived by then."""
    for row in select_among(db, _LATEST, {node for outcome in outcomes for node in outcome.stored}):
        for outcome in outcomes:
            if row.node in outcome.stored and row.last_at >= outcome.arrived:
                last = msgspec.json.decode(row.samples, type=list[Rejection])[-1]
                outcome.refused.append(Refusal(last.reason, last.detail))
                del outcome.stored[row.node]

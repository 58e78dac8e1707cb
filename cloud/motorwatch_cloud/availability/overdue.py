"""When a node counts as silent. The statements are built once, and each is run with `SweepTimes`."""

from typing import TypedDict

import sqlalchemy as sa

from motorwatch_cloud.plant.nodes import nodes
from motorwatch_cloud.plant.sites import motor_sites, sites
from motorwatch_core.data.times import DAY_S

WILL_GRACE_S = 10  # A node that reboots or changes access point is back within this.
MISSED_INTERVALS = 5
LEAST_SILENCE_S = 60  # Shorter pauses are everyday Wi-Fi.
# A node has a habit once it has sent this many live reports over this long. A replay or a publisher
# run by hand has none, and is missed only much later.
HABIT_REPORTS = 10
HABIT_S = 60
LEAST_SILENCE_WITHOUT_HABIT_S = DAY_S
WITH_ITS_EDGE = -1.0  # As `offline_since`: nothing is known of the node, since its edge is silent.
# Late, though not yet offline. When the first will of an outage counts, the other nodes are this late.
_LATE_INTERVALS = 2
_LATE_SHARE = WILL_GRACE_S / LEAST_SILENCE_S


class SweepTimes(TypedDict):
    now: float
    listening_since: float


# A node at a site is judged by its edge's clock, and only as far as the edge has delivered.
_node, _at_site = nodes.c, motor_sites.c.site.is_not(None)
_until = sa.case((_at_site, sites.c.delivered_until), else_=sa.bindparam("now", type_=sa.Double))
_since = sa.case((_at_site, sites.c.listening_since), else_=sa.bindparam("listening_since", type_=sa.Double))
_has_habit = (_node.live_reports >= HABIT_REPORTS) & (_node.last_seen - _node.live_since >= HABIT_S)
_least_s = sa.case((_has_habit, float(LEAST_SILENCE_S)), else_=float(LEAST_SILENCE_WITHOUT_HABIT_S))
_silent_s = _until - sa.case((_node.last_seen > _since, _node.last_seen), else_=_since)
_silent = (_silent_s > _least_s) & (_silent_s > MISSED_INTERVALS * _node.interval_s)
_late = (_silent_s > _least_s * _LATE_SHARE) & (_silent_s > _LATE_INTERVALS * _node.interval_s)
_left = _node.offline_since.is_(None) & (_silent | (_node.gone_at < _until - WILL_GRACE_S))
_with_its_edge = _node.offline_since == WITH_ITS_EDGE
_back = sa.case(
    (_with_its_edge, sites.c.offline_since.is_(None)),
    else_=_node.gone_at.is_(None) & (_node.offline_since != _node.last_seen),
)
_HEARD = (
    nodes.select()
    .outerjoin(motor_sites, motor_sites.c.motor == _node.motor)
    .outerjoin(sites, sites.c.id == motor_sites.c.site)
    .where(_node.last_seen.is_not(None))
)

CHANGED_NODES = _HEARD.where(_left | _back)
MISSING_NODES = _HEARD.where(
    sa.func.coalesce(_node.offline_since, 0) != WITH_ITS_EDGE,
    (_node.offline_since == _node.last_seen) | _node.gone_at.is_not(None) | _late,
)

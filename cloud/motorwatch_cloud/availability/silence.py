"""Decides, by the clock, which nodes and edges are offline."""

import time

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.alerts import episodes
from motorwatch_cloud.availability import outages
from motorwatch_cloud.availability.overdue import CHANGED_NODES, LEAST_SILENCE_S, WITH_ITS_EDGE, SweepTimes
from motorwatch_cloud.plant.nodes import nodes
from motorwatch_cloud.plant.sites import motor_sites, sites
from motorwatch_cloud.store.database import Database, StoredRow

_NODES_AT_ONCE = 200  # In one transaction, for which ingest has to wait.
_SOME_CHANGED_NODES = CHANGED_NODES.limit(_NODES_AT_ONCE)
_SITE_IS_OVERDUE = sa.bindparam("now", type_=sa.Double) - LEAST_SILENCE_S
_CHANGED_SITES = sites.select().where(
    (sites.c.offline_since != sites.c.last_seen)
    | sites.c.offline_since.is_(None)
    & (sites.c.last_seen < _SITE_IS_OVERDUE)
    & (sa.bindparam("listening_since", type_=sa.Double) < _SITE_IS_OVERDUE)
)


def sweep(database: Database, now: float, listening_since: float) -> None:
    """Raise and end `node_offline`. Silence from before `listening_since` was ours, not the node's."""
    times = SweepTimes(now=now, listening_since=listening_since)
    with database.read() as db:
        changed = any(db.execute(query, times).first() for query in (_CHANGED_SITES, _SOME_CHANGED_NODES))
        more = changed or any(outages.is_over(db, outage, times) for outage in outages.going_on(db))
    while more:
        with database.write() as db:
            for site in db.execute(_CHANGED_SITES, times).all():
                _update_site(db, site, now)
            changed_nodes = db.execute(_SOME_CHANGED_NODES, times).all()
            _update_alerts(db, [node for node in changed_nodes if node.offline_since != WITH_ITS_EDGE], times)
            for left in (True, False):
                ids = [node.id for node in changed_nodes if (node.offline_since is None) == left]
                since = nodes.c.last_seen if left else None
                db.execute(nodes.update().where(nodes.c.id.in_(ids)).values(offline_since=since))
            for outage in outages.going_on(db):
                for node in outages.follow(db, outage, changed_nodes, times):
                    _raise(db, node, now)
        if more := len(changed_nodes) == _NODES_AT_ONCE:
            time.sleep(0.01)  # This lets other writers in.


def end_alert(db: sa.Connection, node: StoredRow, now: float) -> None:
    """End the alert of a node that is back, or is being removed."""
    if node.offline_since is not None:
        episodes.end(db, _episode(node), now)


def _update_alerts(db: sa.Connection, changed_nodes: list[StoredRow], times: SweepTimes) -> None:
    going_on = outages.going_on(db)
    for node in changed_nodes:
        if node.offline_since is not None:
            end_alert(db, node, times["now"])
        elif not any(outage.covers(node) for outage in going_on):
            if begun := outages.begin(db, node.last_seen, times):
                going_on.append(begun)
            else:
                _raise(db, node, times["now"])


def _raise(db: sa.Connection, node: StoredRow, now: float) -> None:
    if node.gone_at is None:
        summary = f"Node {node.id} has been silent for {(now - node.last_seen) / 60:.0f} min."
    else:
        summary = f"Node {node.id} has lost its connection to the broker."
    finding = outages.offline(_episode(node), summary, node.last_seen, now, point=node.point)
    episodes.apply(db, episodes.motor_of(db, finding.episode) or node.motor, finding, now)


def _episode(node: StoredRow) -> str:
    return f"offline/{node.id}/{node.offline_since or node.last_seen!r}"


def _update_site(db: sa.Connection, site: StoredRow, now: float) -> None:
    """Its motors show as offline, but there is one alert for all of them."""
    left = site.offline_since is None
    db.execute(sites.update().filter_by(id=site.id).values(offline_since=site.last_seen if left else None))
    episode = f"edge/{site.id}/{site.offline_since or site.last_seen!r}"
    if not left:
        episodes.end(db, episode, now)
        return
    own = sa.select(motor_sites.c.motor).filter_by(site=site.id)
    online = nodes.update().filter_by(offline_since=None).where(nodes.c.motor.in_(own))
    db.execute(online.values(offline_since=WITH_ITS_EDGE))
    trouble = msgspec.json.decode(site.status)["trouble"]
    what = f"It reports: {trouble}" if trouble else "If it still runs, it keeps what it hears."
    summary = f"Nothing comes from the edge of site {site.id}, for any of its motors. {what}"
    if motor := outages.bearer(db, own):
        episodes.apply(db, motor, outages.offline(episode, summary, site.last_seen, now), now)

"""Times sites, inputs and outages on this server's own monotonic clock, and keeps their alerts true.

Replicas need not agree on a clock. Each may only find that a silence has lasted, and writes that once. What
ends it is a delivery, which is in the store for all to see.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.alerts.reconciling import Statement, reconcile
from motorwatch_cloud.availability import changes, node_alerts, wording
from motorwatch_cloud.availability.changes import GoingOn
from motorwatch_cloud.plant.clashes import clashes
from motorwatch_cloud.plant.inputs import troubles
from motorwatch_cloud.plant.motors import motors
from motorwatch_cloud.plant.sites import motor_sites, sites
from motorwatch_cloud.services import Services
from motorwatch_cloud.store.database import StoredRow
from motorwatch_core.availability.habit import LEAST_SILENCE_S, MISSED_INTERVALS
from motorwatch_core.availability.outages import RETURN_S
from motorwatch_core.availability.spans import TROUBLE_S, ListeningTime, Unchanged
from motorwatch_core.finding import Finding

_IN_SERVICE = (
    sa.exists()
    .where(motor_sites.c.site == sites.c.id, motor_sites.c.motor == motors.c.id)
    .where(motors.c.out_of_service.is_(None))
)
_SITES = sa.select(sites, sa.case((sites.c.offline, _IN_SERVICE), else_=sa.false()).label("missed"))
_CLASHES = clashes.select().where(clashes.c.goes_on).order_by(clashes.c.motor)


class Lookout:
    def __init__(self, services: Services, monotonic: Callable[[], float] = time.monotonic) -> None:
        self._services, self._monotonic = services, monotonic
        self._listening, self._running = ListeningTime(), ListeningTime()
        self._visits, self._clashes = Unchanged[str](), Unchanged[tuple[str, str]]()
        self._outages, self._inputs = Unchanged[str](), Unchanged[tuple[str, str]]()
        self._settled: set[str] = set()

    def look(self) -> None:
        """This only reads, unless something has changed."""
        services, now, monotonic = self._services, self._services.clock(), self._monotonic()
        self._running.look(monotonic, deaf=False)
        if not self._listening.look(monotonic, deaf=bool(services.storage_trouble())):
            self._visits.look({}, 0.0)  # Edges get a whole minute to reach us again.
        with services.database.read() as db:
            told, known, clashing = changes.going_on(db), db.execute(_SITES).all(), db.execute(_CLASHES).all()
            of_nodes = node_alerts.news(db, told, now, self._settled)
            inputs = self._input_findings(troubles(db, services.for_edges), told, now)
        held_s = self._outages.look(of_nodes.outages, self._listening.now_s)
        settled, self._settled = self._settled, {name for name in held_s if held_s[name] > RETURN_S}
        endings = self._endings(known, clashing)
        if endings or of_nodes.statements or of_nodes.moves or _news(known, clashing, inputs, told, now):
            with services.database.write() as db:  # Another server may have been first, so all is read anew.
                for ending in endings:
                    db.execute(ending)
                known, clashing = db.execute(_SITES).all(), db.execute(_CLASHES).all()
                reconcile(db, _news(known, clashing, inputs, changes.going_on(db), now), now)
                node_alerts.update(db, now, settled)

    def _input_findings(
        self, of_users: Mapping[str, str | None], told: GoingOn, now: float
    ) -> dict[str, list[Finding]]:
        """Return those of each input that we can speak for, but for trouble that is too young to tell."""
        # One that was removed or switched off has no trouble any more.
        whys: dict[tuple[str, str], str | None] = {
            (name, wording.OF_A_USER): None
            for (_, name), alerts in told.items()
            if any(alert.place == wording.OF_A_USER for alert in alerts)
        }
        whys |= {(name, wording.OF_A_USER): why for name, why in of_users.items()}
        whys |= {(name, ""): why for name, why in self._services.inputs().items()}
        for_s = self._inputs.look({key: bool(why) for key, why in whys.items()}, self._running.now_s)
        found: dict[str, list[Finding]] = {}
        for (name, place), why in whys.items():
            if not why or for_s[name, place] >= TROUBLE_S:
                lost = [wording.trouble(why, now - TROUBLE_S, now, "critical", place)] if why else []
                found[name] = found.get(name, []) + lost
        return found

    def _endings(self, known: Sequence[StoredRow], clashing: Sequence[StoredRow]) -> list[sa.Update]:
        """Return the writes for what has fallen silent. Each holds only if nothing has come meanwhile."""
        now_s = self._listening.now_s
        silent_s = self._visits.look({site.id: site.last_seen for site in known if not site.offline}, now_s)
        quiet_s = self._clashes.look({(one.site, one.motor): one.heard_at for one in clashing}, now_s)
        return [
            sites.update().filter_by(id=site.id, last_seen=site.last_seen).values(offline=True)
            for site in known
            if silent_s.get(site.id, 0) > LEAST_SILENCE_S
        ] + [
            clashes.update()
            .filter_by(site=one.site, motor=one.motor, heard_at=one.heard_at)
            .values(goes_on=False)
            for one in clashing
            if quiet_s[one.site, one.motor] > max(2 * LEAST_SILENCE_S, MISSED_INTERVALS * one.interval_s)
        ]


def _news(
    known: Sequence[StoredRow],
    clashing: Sequence[StoredRow],
    inputs: Mapping[str, list[Finding]],
    told: GoingOn,
    now: float,
) -> list[Statement]:
    of_sites: dict[str, list[Finding]] = defaultdict(list)
    for site in known:
        if site.missed:
            trouble = msgspec.json.decode(site.status)["trouble"]
            of_sites[site.id].append(wording.silent_site(site.id, trouble, site.last_seen, now))
        if own := [one for one in clashing if one.site == site.id]:
            of_sites[site.id].append(wording.clash(site.id, own, now))
    stated = [Statement("site", site, "", findings) for site, findings in of_sites.items()] + [
        Statement("input", name, "", findings) for name, findings in inputs.items() if findings
    ]
    spoken_for = [(kind, id) for kind, id in told if kind == "site" or (kind == "input" and id in inputs)]
    return changes.news(stated, spoken_for, told, now)

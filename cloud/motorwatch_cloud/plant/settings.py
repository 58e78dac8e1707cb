"""Gathers all that users have set and that judging needs, for a site's edge or for this server's intake."""

from collections.abc import Collection
from hashlib import blake2b

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.plant import inputs, models
from motorwatch_cloud.plant.motors import imported_baselines, motors
from motorwatch_cloud.plant.node_passwords import credentials
from motorwatch_cloud.plant.nodes import nodes
from motorwatch_cloud.plant.revision import settings
from motorwatch_cloud.plant.sites import motor_sites
from motorwatch_cloud.series.sources import changed_meanings
from motorwatch_cloud.store.bulk import among, select_among
from motorwatch_core.plant.points import DRIVE_END
from motorwatch_core.plant.series import Meaning, SeriesKey
from motorwatch_core.plant.settings import Intervention, MotorSettings, Placement, Settings

_DESCRIBED_MOTORS = sa.select(*motors.c["id", "nameplate", "baseline_generation", "interventions"]).where(
    (motors.c.nameplate != "{}") | (motors.c.baseline_generation != 0) | (motors.c.interventions != "[]")
)
_PLACED_NODES = sa.select(nodes.c.id, nodes.c.motor, nodes.c.point).where(
    (nodes.c.motor != nodes.c.id) | (nodes.c.point != DRIVE_END)
)
_PASSWORDS = sa.select(nodes.c.id, credentials.c.hash).join(credentials, credentials.c.node == nodes.c.id)
_SET_FOR_MOTORS = (
    _DESCRIBED_MOTORS.where(among(motors.c.id)),
    _PLACED_NODES.where(among(nodes.c.motor)),
    _PASSWORDS.where(among(nodes.c.motor)),
    sa.select(imported_baselines.c.motor).where(among(imported_baselines.c.motor)),
    models.assignments.select().where(among(models.assignments.c.motor)),
)


def of_site(db: sa.Connection, site: str | None) -> Settings:
    """Return the settings of a site's motors and of those that have no site yet, or with None of all."""
    # The revision is read first, so that a change in the meantime makes the pipeline ask again.
    revision, restored = db.execute(settings.select()).one()
    found = Settings(revision, restored=restored)
    foreign = sa.select(motor_sites.c.motor).where(sa.false() if site is None else motor_sites.c.site != site)
    foreign_ids = set(db.scalars(foreign))
    described = {row.id: row[1:] for row in db.execute(_DESCRIBED_MOTORS)}
    meanings = changed_meanings(db)
    baselines: dict[str, bytes] = dict(
        db.execute(imported_baselines.select().where(imported_baselines.c.motor.not_in(foreign))).all()
    )
    for motor in (described.keys() | meanings.keys() | baselines.keys()) - foreign_ids:
        own = meanings.get(motor, ()), baselines.get(motor, b"")
        found.motors[motor] = _motor_settings(*own, *described.get(motor, ()))
    for node, motor, point in db.execute(_PLACED_NODES.where(nodes.c.motor.not_in(foreign))):
        found.nodes[node] = Placement(motor, point)
    found.passwords = dict(db.execute(_PASSWORDS.where(nodes.c.motor.not_in(foreign))).all())
    found.assignments = models.standing(db, but_for=foreign)
    found.inputs = inputs.of_site(db, site)
    return found


def revision_of(db: sa.Connection, motor: str) -> str:
    """Return the revision that a motor's own settings have now."""
    described = db.execute(_DESCRIBED_MOTORS.where(motors.c.id == motor)).first() or ()
    meanings = changed_meanings(db).get(motor, ())
    baseline = db.scalar(sa.select(imported_baselines.c.body).filter_by(motor=motor)) or b""
    is_set = described or meanings or baseline
    return _motor_settings(meanings, baseline, *described[1:]).revision if is_set else ""


def exist_for(db: sa.Connection, motor_ids: Collection[str]) -> bool:
    """Say whether any of these motors has settings, which other sites lose when one site claims it."""
    return any(select_among(db, query, motor_ids) for query in _SET_FOR_MOTORS)


def _motor_settings(
    meanings: tuple[tuple[SeriesKey, Meaning], ...],
    baseline: bytes,
    nameplate: str = "{}",
    generation: int = 0,
    interventions: str = "[]",
) -> MotorSettings:
    """The revision goes by the content, so it is right after a restore too."""
    meanings = tuple(sorted(meanings, key=lambda pair: pair[0]))
    revision = blake2b(msgspec.json.encode((nameplate, generation, meanings, interventions)), digest_size=8)
    revision.update(baseline)
    done = msgspec.json.decode(interventions, type=tuple[Intervention, ...])
    return MotorSettings(nameplate, generation, meanings, done, revision.hexdigest(), baseline)

"""Gathers all that users have set and that judging needs, for a site's edge or for this server's intake."""

from collections.abc import Collection

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.plant import models
from motorwatch_cloud.plant.motors import motors
from motorwatch_cloud.plant.node_passwords import credentials
from motorwatch_cloud.plant.nodes import nodes
from motorwatch_cloud.plant.revision import revision
from motorwatch_cloud.plant.sites import motor_sites
from motorwatch_cloud.series.sources import changed_meanings
from motorwatch_cloud.store.bulk import among, select_among
from motorwatch_core.plant.points import DRIVE_END
from motorwatch_core.plant.settings import MotorSettings, Placement, Settings

_DESCRIBED_MOTORS = sa.select(motors.c.id, motors.c.nameplate, motors.c.baseline_generation).where(
    (motors.c.nameplate != "{}") | (motors.c.baseline_generation != 0)
)
_PLACED_NODES = sa.select(nodes.c.id, nodes.c.motor, nodes.c.point).where(
    (nodes.c.motor != nodes.c.id) | (nodes.c.point != DRIVE_END)
)
_PASSWORDS = sa.select(nodes.c.id, credentials.c.hash).join(credentials, credentials.c.node == nodes.c.id)
_SET_FOR_MOTORS = (
    _DESCRIBED_MOTORS.where(among(motors.c.id)),
    _PLACED_NODES.where(among(nodes.c.motor)),
    _PASSWORDS.where(among(nodes.c.motor)),
    models.assignments.select().where(among(models.assignments.c.motor)),
)


def of_site(db: sa.Connection, site: str | None) -> Settings:
    """Return the settings of a site's motors and of those that have no site yet, or with None of all."""
    # The revision is read first, so that a change in the meantime makes the pipeline ask again.
    found = Settings(revision(db))
    foreign = sa.select(motor_sites.c.motor).where(sa.false() if site is None else motor_sites.c.site != site)
    for motor, nameplate, generation in db.execute(_DESCRIBED_MOTORS.where(motors.c.id.not_in(foreign))):
        found.motors[motor] = MotorSettings(nameplate, generation)
    foreign_ids = set(db.scalars(foreign))
    for motor, meanings in changed_meanings(db).items():
        if motor not in foreign_ids:
            found.motors[motor] = msgspec.structs.replace(found.of_motor(motor), meanings=meanings)
    for node, motor, point in db.execute(_PLACED_NODES.where(nodes.c.motor.not_in(foreign))):
        found.nodes[node] = Placement(motor, point)
    found.passwords = dict(db.execute(_PASSWORDS.where(nodes.c.motor.not_in(foreign))).all())
    found.assignments = models.standing(db, but_for=foreign)
    return found


def exist_for(db: sa.Connection, motor_ids: Collection[str]) -> bool:
    """Say whether any of these motors has settings, which other sites lose when one site claims it."""
    return any(select_among(db, query, motor_ids) for query in _SET_FOR_MOTORS)

"""Keeps the names of nodes and of inputs' devices apart, since Mosquitto has one password for a name."""

import sqlalchemy as sa

from motorwatch_cloud.plant.input_settings import Kinds
from motorwatch_cloud.plant.inputs import IS_SAVED, inputs
from motorwatch_cloud.plant.node_passwords import credentials
from motorwatch_cloud.store.database import ConflictError
from motorwatch_core.plant.inputs import InputSettings, read_settings


def check_devices(db: sa.Connection, kinds: Kinds, name: str, given: InputSettings, site: str | None) -> None:
    """Refuse the login that an input gives its devices, if the broker of its site could not have it."""
    if site is None or not given.enabled or not given.device_login:
        return
    username, password = given.device_login
    if db.scalar(sa.select(credentials.c.node).filter_by(node=username)):
        raise ConflictError(f"username: {username!r} is the login of a node. Give the devices another.")
    for other, its_password in _passwords_by_input(db, kinds, username, inputs.c.site == site).items():
        if other != name and its_password != password:
            raise ConflictError(
                f"username: the input {other!r} has {username!r} with another password. Give that password, "
                f"or another username. To change the password of both, switch {other!r} off first."
            )


def check_node(db: sa.Connection, kinds: Kinds, node: str) -> None:
    """Refuse a node a password, if that would lock an input's devices out."""
    if _passwords_by_input(db, kinds, node, inputs.c.site.is_not(None)):
        raise ConflictError(f"id: {node!r} is the login of an input's devices. Give the node another id.")


def _passwords_by_input(
    db: sa.Connection, kinds: Kinds, username: str, chosen: sa.ColumnElement[bool]
) -> dict[str, str]:
    running = sa.select(inputs.c.key, inputs.c.settings).where(IS_SAVED, inputs.c.enabled, chosen)
    settings = {name: read_settings(stored, kinds) for name, stored in db.execute(running)}
    logins = {name: one.device_login for name, one in settings.items() if one}
    return {name: login[1] for name, login in logins.items() if login and login[0] == username}

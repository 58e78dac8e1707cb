"""The users' inputs: their settings, and what each last reported of itself."""

import json
import secrets
from collections.abc import Mapping

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.plant.revision import changed
from motorwatch_cloud.plant.sites import sites
from motorwatch_cloud.store.bulk import upsert
from motorwatch_cloud.store.database import ConflictError, NotFoundError, StoredRow, metadata
from motorwatch_core.limits import MAX_INPUTS
from motorwatch_core.plant.inputs import InputSettings, InputStatus, SavedInput, name_in, trial_of

TRIAL_S = 15 * 60  # Many wireless sensors report every five or ten minutes.

inputs = sa.Table(
    "inputs",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),  # This is its name, or `trial_of` that.
    sa.Column("site", sa.Text),  # It is null for one that `serve` runs itself.
    sa.Column("enabled", sa.Boolean, nullable=False),
    sa.Column("settings", sa.Text, nullable=False),  # This is the JSON that was given, with the secrets.
    sa.Column("revision", sa.Text, nullable=False),
    sa.Column("trial_ends_at", sa.Double),
    sa.Column("status", sa.Text),
    # This says why it was last lost. It lasts through an edit or a restart, until the input has connected.
    sa.Column("trouble", sa.Text),
)
WITH_SITES = sa.select(inputs, sites.c.offline.label("site_offline")).outerjoin(
    sites, sites.c.id == inputs.c.site
)
IS_SAVED = inputs.c.trial_ends_at.is_(None)


def find(db: sa.Connection, key: str) -> StoredRow | None:
    return db.execute(WITH_SITES.where(inputs.c.key == key)).first()


def get(db: sa.Connection, key: str) -> StoredRow:
    if (row := find(db, key)) is None:
        what = "input" if key == name_in(key) else "trial of input"
        raise NotFoundError(f"There is no {what} {name_in(key)!r}.")
    return row


def save(
    db: sa.Connection, key: str, checked: InputSettings, given: str, site: str | None, now: float
) -> None:
    """Add or replace an input or a trial. Saving an input ends its trial, and the same settings run on."""
    is_trial, before = key != name_in(key), find(db, key)
    if not is_trial:
        db.execute(inputs.delete().filter_by(key=trial_of(key)))
    others = sa.select(sa.func.count()).where(inputs.c.site == site, inputs.c.key != key)
    if (not before or before.site != site) and db.scalars(others).one() >= MAX_INPUTS:
        raise ConflictError(f"A server or an edge runs at most {MAX_INPUTS} inputs. Add an edge for more.")
    if is_trial or not before or _in_force(before.settings, before.site) != _in_force(given, site):
        row: dict[str, object] = {
            "key": key,
            "site": site,
            "enabled": checked.enabled or is_trial,
            "settings": given,
        }
        row |= {"revision": secrets.token_hex(8), "trial_ends_at": now + TRIAL_S if is_trial else None}
        trouble = before.trouble if before and before.enabled else None
        upsert(db, inputs, [row | {"status": None, "trouble": trouble}])
    changed(db)


def _in_force(settings: str, site: str | None) -> dict[str, object]:
    """The answer to a GET has its own order, and spells these two out."""
    return {"enabled": True, **json.loads(settings), "site": site}


def remove(db: sa.Connection, key: str) -> None:
    get(db, key)
    db.execute(inputs.delete().where(inputs.c.key.in_([key, trial_of(key)])))
    changed(db)


def overdue_trials(db: sa.Connection, now: float) -> list[str]:
    """One that ends too far ahead was begun before the date was set back."""
    overdue = ~inputs.c.trial_ends_at.between(now, now + 2 * TRIAL_S)
    return list(db.scalars(sa.select(inputs.c.key).where(overdue)))


def of_site(db: sa.Connection, site: str | None) -> dict[str, SavedInput]:
    """Return those of a site's edge, or with None of this server. No other is given their secrets."""
    own = sa.select(*inputs.c["key", "revision", "settings", "enabled"]).filter_by(site=site)
    return {key: SavedInput(*saved) for key, *saved in db.execute(own)}


def record(db: sa.Connection, site: str | None, statuses: Mapping[str, InputStatus]) -> None:
    """Note how a site's inputs do. A status of earlier settings, or of another site, is passed over."""
    for key, status in statuses.items():
        own = inputs.update().filter_by(key=key, site=site, revision=status.revision)
        trouble = inputs.c.trouble if status.state == "connecting" else status.trouble
        db.execute(own.values(status=msgspec.json.encode(status).decode(), trouble=trouble))


def troubles(db: sa.Connection, for_edges: bool) -> dict[str, str | None]:
    """Return why each input that should be running is lost, or None. `cloud` runs none itself."""
    rows = db.execute(sa.select(*inputs.c["key", "site", "trouble"]).where(IS_SAVED, inputs.c.enabled))
    return {row.key: why_not_run(row, for_edges) or row.trouble for row in rows}


def why_not_run(row: StoredRow, for_edges: bool) -> str | None:
    return "No edge runs it. Give it a `site`." if for_edges and row.site is None else None

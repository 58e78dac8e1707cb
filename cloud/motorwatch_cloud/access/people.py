"""The people who may sign in: the holders of tokens, and those whom the OpenID provider has let in."""

import unicodedata
from itertools import count

import sqlalchemy as sa

from motorwatch_cloud.access.access import Caller, people, person_key, tokens
from motorwatch_cloud.access.provider import Identity
from motorwatch_cloud.access.sessions import sessions
from motorwatch_cloud.plant.areas import has_words, search_words
from motorwatch_cloud.store.database import NotFoundError, StoredRow
from motorwatch_core.limits import MAX_NAME_LENGTH
from motorwatch_core.protocol.wire import ADMIN

_MAX_EMAIL_LENGTH = 254

everyone = sa.union_all(
    sa.select(
        people.c.name,
        people.c.role,
        sa.literal("provider").label("signs_in_with"),
        people.c.email,
        people.c.signed_in_at,
    ).where(people.c.role.is_not(None)),
    sa.select(tokens.c.name, tokens.c.role, sa.literal("token"), sa.null(), sa.null()).where(
        tokens.c.role != "edge"
    ),
).subquery()


def assignable(db: sa.Connection) -> list[str]:
    """Return the names of those to whom an alert can be assigned."""
    names = db.scalars(sa.select(everyone.c.name).where(everyone.c.role.in_(["operator", "admin"])))
    return sorted({ADMIN, *names}, key=str.casefold)


def matching(db: sa.Connection, search: str) -> list[StoredRow]:
    """Return those who have each word of a search in their name or mail address."""
    words = search_words(search)
    return [one for one in db.execute(everyone.select()) if has_words(f"{one.name} {one.email or ''}", words)]


def present_name(db: sa.Connection, identity: Identity) -> str | None:
    """Return None if this person is new, or was removed or refused."""
    own = sa.select(people.c.name).filter_by(issuer=identity.issuer, subject=identity.subject)
    return db.scalars(own.where(people.c.role.is_not(None))).first()


def admit(db: sa.Connection, identity: Identity, rules: str, now: float) -> Caller | None:
    """Note what the provider says of a person, which then holds in all their browsers.

    Return None if it gives them no role.
    """
    former = present_name(db, identity)
    name = _free_name(db, identity, _usable(identity.name) or former or "Person")
    if former and (name != former or identity.role is None):
        _shut_out(db, former)
    if identity.role is None:
        return None
    email = identity.email and _plain(identity.email)[:_MAX_EMAIL_LENGTH]
    who = {"issuer": identity.issuer, "subject": identity.subject}
    told = who | {"role": identity.role, "email": email, "rules": rules, "signed_in_at": now}
    if number := db.scalar(sa.select(people.c.number).filter_by(name=name)):
        if name != former:  # It may have been someone's at an earlier provider.
            _shut_out(db, name)
        db.execute(people.update().filter_by(number=number).values(told))
    else:
        number = (db.scalar(sa.select(sa.func.max(people.c.number))) or 0) + 1
        db.execute(people.insert().values(number=number, name=name, **told))
    return Caller(name, identity.role, None, person_key(number))


def remove(db: sa.Connection, name: str) -> None:
    if not db.scalar(sa.select(people.c.role).filter_by(name=name)):
        raise NotFoundError(f"Nobody named {name!r} signs in through the provider. A token is under /tokens.")
    _shut_out(db, name)


def _shut_out(db: sa.Connection, name: str) -> None:
    without_role = people.update().filter_by(name=name).values(role=None, email=None)
    number = db.scalars(without_role.returning(people.c.number)).one()
    db.execute(sessions.delete().filter_by(caller=person_key(number)))


def _free_name(db: sa.Connection, identity: Identity, wanted: str) -> str:
    """Number a name that is a token's or has been another person's, so that nobody passes for them."""
    others = people.c.issuer == identity.issuer, people.c.subject != identity.subject
    held = db.scalars(sa.union_all(sa.select(people.c.name).where(*others), sa.select(tokens.c.name)))
    taken = {name.casefold() for name in (ADMIN, *held)}
    tails = (f" ({number})" if number > 1 else "" for number in count(1))
    names = (wanted[: MAX_NAME_LENGTH - len(tail)].rstrip() + tail for tail in tails)
    return next(name for name in names if name.casefold() not in taken)


def _usable(name: str) -> str | None:
    """A name is a part of an address, which holds no `/` and is not `..`."""
    plain = _plain(name.replace("/", " "))
    return plain if any(map(str.isalnum, plain[:MAX_NAME_LENGTH])) else None


def _plain(text: str) -> str:
    visible = "".join(one for one in text if one.isprintable() or one.isspace())
    return " ".join(unicodedata.normalize("NFC", visible).split())

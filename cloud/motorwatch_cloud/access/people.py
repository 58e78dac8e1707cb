"""The people who may sign in: the holders of tokens, and those whom the OpenID provider has let in."""

import sqlalchemy as sa

from motorwatch_cloud.access.access import Caller, Role, people, person_key, revoke_token, tokens
from motorwatch_cloud.access.provider import Identity
from motorwatch_cloud.access.sessions import sessions
from motorwatch_cloud.store.database import NotFoundError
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


def admit(db: sa.Connection, identity: Identity, rules: str, now: float) -> Caller | None:
    """Note what the provider says of a person, which then holds in all their browsers.

    Return None if it gives them no role.
    """
    known = db.execute(people.select().filter_by(issuer=identity.issuer, subject=identity.subject)).first()
    if identity.role is None:
        if known:
            _shut_out(db, known.number)
        return None
    email = identity.email and _plain(identity.email)[:_MAX_EMAIL_LENGTH]
    told = {"role": identity.role, "email": email, "rules": rules, "signed_in_at": now}
    if known:
        number, name = known.number, known.name
        db.execute(people.update().filter_by(number=number).values(told))
    else:
        number = (db.scalar(sa.select(sa.func.max(people.c.number))) or 0) + 1
        name = _numbered(identity.name, number)
        who = {"number": number, "name": name, "issuer": identity.issuer, "subject": identity.subject}
        db.execute(people.insert().values(who | told))
    return Caller(name, identity.role, None, person_key(number))


def remove(db: sa.Connection, name: str) -> Role | None:
    """End a person's sessions, or revoke their token. Return the role of such a token."""
    found = db.execute(everyone.select().filter_by(name=name)).first()
    if found is None:
        raise NotFoundError(f"There is no person named {name!r}.")
    if found.signs_in_with == "token":
        return revoke_token(db, name)
    _shut_out(db, db.scalars(sa.select(people.c.number).filter_by(name=name)).one())
    return None


def _shut_out(db: sa.Connection, number: int) -> None:
    """The row stays, so that the name in alerts' histories is never anyone else's."""
    db.execute(people.update().filter_by(number=number).values(role=None, email=None))
    db.execute(sessions.delete().filter_by(caller=person_key(number)))


def _numbered(name: str, number: int) -> str:
    """No token's name has a `#`, so whatever people call themselves, they cannot pass for anyone else."""
    tail = f" #{number}"
    plain = _plain(name.replace("#", " ").replace("/", " ")) or "Person"  # A `/` would not fit in an address.
    return plain[: MAX_NAME_LENGTH - len(tail)].rstrip() + tail


def _plain(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split()))).strip()

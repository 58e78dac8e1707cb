"""Who is calling, and who may connect to the broker. Of API tokens, only the hashes are stored."""

import hashlib
import secrets
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from motorwatch_cloud.plant import node_passwords
from motorwatch_cloud.plant.revision import changed
from motorwatch_cloud.store.database import ConflictError, Database, NotFoundError, metadata
from motorwatch_core.protocol.wire import ADMIN

Role = Literal["viewer", "operator", "admin", "edge"]
LOCAL_SITE = "local"  # The site of an edge whose token names none.
_INCLUDED = {"operator": ("viewer",), "admin": ("viewer", "operator", "edge")}

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("hash", sa.Text, nullable=False, unique=True),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("site", sa.Text),
)

# Those whom the OpenID provider has let in. A person has a row for each name that they have had, so that a
# name in an alert's history is never anyone else's. At most one of their rows has a role.
people = sa.Table(
    "people",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("issuer", sa.Text, nullable=False),
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("role", sa.Text),  # It is null once the person is removed, refused or renamed.
    sa.Column("email", sa.Text),
    sa.Column("rules", sa.Text, nullable=False),  # The provider's `rules` that gave the role.
    sa.Column("signed_in_at", sa.Double, nullable=False),
)

_PERSON_KEY = "person "  # A token's key is hexadecimal, so it never begins with this.
_HOLDER = tokens.select().where(tokens.c.hash == sa.bindparam("hash"))


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    site: str | None = None  # An edge's.
    key: str = ""  # Stands for the token or the person in `Access.recall`, and is no use as a token.

    def may(self, role: Role) -> bool:
        return role == self.role or role in _INCLUDED.get(self.role, ())


@dataclass(frozen=True)
class Access:
    database: Database
    # From the settings. They are never stored, so unsetting one revokes it.
    admin_token: str | None = None
    edge_token: str | None = None
    provider_rules: str | None = None  # A role that other rules gave does not hold.

    def identify(self, token: str) -> Caller | None:
        return self.recall(hash_of(token))

    def recall(self, key: str) -> Caller | None:
        """Return the caller with this `key`, unless they have been removed or their token revoked since."""
        if key.startswith(_PERSON_KEY):
            return self._person(key)
        if self.admin_token and secrets.compare_digest(key, hash_of(self.admin_token)):
            return Caller(ADMIN, "admin", None, key)
        if self.edge_token and secrets.compare_digest(key, hash_of(self.edge_token)):
            return Caller(LOCAL_SITE, "edge", LOCAL_SITE, key)
        with self.database.read() as db:
            row = db.execute(_HOLDER, {"hash": key}).first()
        return Caller(row.name, row.role, row.site, key) if row else None

    def _person(self, key: str) -> Caller | None:
        number = int(key.removeprefix(_PERSON_KEY))
        with self.database.read() as db:
            row = db.execute(people.select().filter_by(number=number, rules=self.provider_rules)).first()
        return Caller(row.name, row.role, None, key) if row and row.role else None

    def may_connect(self, username: str, password: str) -> bool:
        if username == ADMIN:
            caller = self.identify(password)
            return caller is not None and caller.may("admin")
        with self.database.read() as db:
            return node_passwords.matches(db, username, password)

    def new_admin_token(self, replace: bool) -> str | None:
        """Return None if there is one already. With `replace`, the one generated before stops working."""
        with self.database.write() as db:
            if not replace and (self.admin_token or db.scalar(tokens.select().filter_by(role="admin"))):
                return None
            db.execute(tokens.delete().filter_by(name=ADMIN))
            return new_token(db, ADMIN, "admin")


def person_key(number: int) -> str:
    return f"{_PERSON_KEY}{number}"


def new_secret() -> str:
    return secrets.token_hex(16)


def new_token(db: sa.Connection, name: str, role: Role, site: str | None = None) -> str:
    if db.scalar(sa.select(tokens.c.name).filter_by(name=name)):
        raise ConflictError(f"There is already a token named {name!r}. Revoke it first.")
    signed_in = db.scalars(sa.select(people.c.name).where(people.c.role.is_not(None))).all()
    if name.casefold() in map(str.casefold, signed_in):
        raise ConflictError(f"A person named {name!r} signs in through your provider. Choose another name.")
    token = new_secret()
    db.execute(tokens.insert().values(name=name, hash=hash_of(token), role=role, site=site))
    changed(db)
    return token


def revoke_token(db: sa.Connection, name: str) -> Role:
    role: Role | None = db.scalar(tokens.delete().filter_by(name=name).returning(tokens.c.role))
    if role is None:
        raise NotFoundError(f"There is no stored token named {name!r}.")
    changed(db)
    return role


def operator_hashes(db: sa.Connection) -> list[str]:
    """Return those of the stored tokens that may write, so that an edge knows them while it is cut off."""
    return list(db.scalars(sa.select(tokens.c.hash).where(tokens.c.role.in_(["operator", "admin"]))))


def hash_of(secret: str) -> str:
    """Stored secrets are 128 random bits, which a slow hash would make no harder to guess."""
    return hashlib.sha256(secret.encode()).hexdigest()

"""Says who may post what. `serve` and `cloud` ask their store, and an edge its copy of the settings."""

import asyncio
import base64
import secrets
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Self, TypeVar

import msgspec
import sqlalchemy as sa
from fastapi import HTTPException
from starlette.datastructures import Headers

from motorwatch_cloud.access.access import Caller, hash_of
from motorwatch_cloud.api.context import require
from motorwatch_cloud.plant import node_passwords
from motorwatch_cloud.plant.inputs import inputs
from motorwatch_cloud.services import Services
from motorwatch_cloud.store.database import ConflictError, NotFoundError
from motorwatch_core import limits
from motorwatch_core.plant.inputs import trial_of
from motorwatch_core.plant.settings import Settings
from motorwatch_core.protocol import passwords
from motorwatch_core.protocol.posts import Outcome, Pending, Post, UnavailableError

Found = TypeVar("Found")

_CHALLENGE = {"WWW-Authenticate": 'Basic realm="Motorwatch", Bearer'}  # Some clients log in only when asked.


class _Login(NamedTuple):
    user: str | None  # Only Basic names one.
    secret: str


class _Input(msgspec.Struct):
    """These are the settings of an input that say who may post to it."""

    kind: str
    secret: str | None = None
    site: str | None = None


_decode = msgspec.json.Decoder(_Input).decode
_RUNNING = sa.select(inputs.c.site, inputs.c.settings).where(
    inputs.c.key == sa.bindparam("key"), inputs.c.enabled
)


@dataclass
class PostGate:
    identify: Callable[[str], Caller | None]
    is_password_of: Callable[[str, str], bool]
    running_input: Callable[[str], _Input | None]
    hand_on: Callable[[Post], Pending]
    # One thread checks logins in a row. So they take none from other requests, and posts share their commits.
    _asking: ThreadPoolExecutor = field(default_factory=partial(ThreadPoolExecutor, 1, "logins"))
    _waiting: int = 0

    @classmethod
    def of_store(cls, services: Services) -> Self:
        def is_password_of(node: str, password: str) -> bool:
            with services.database.read() as db:
                return node_passwords.matches(db, node, password)

        def running_input(key: str) -> _Input | None:
            with services.database.read() as db:
                row = db.execute(_RUNNING, {"key": key}).first()
            return msgspec.structs.replace(_decode(row.settings), site=row.site) if row else None

        return cls(services.access.identify, is_password_of, running_input, services.post)

    @classmethod
    def of_edge(
        cls, settings: Callable[[], Settings], admin_token: str | None, take: Callable[[Pending], None]
    ) -> Self:
        """An edge knows the tokens that the cloud stores, and its own admin token."""

        def identify(token: str) -> Caller | None:
            is_known = _is_same(token, admin_token) or hash_of(token) in (settings().operators or ())
            return Caller("operator", "operator") if is_known else None

        def is_password_of(node: str, password: str) -> bool:
            return passwords.matches(password, settings().passwords.get(node))

        def running_input(key: str) -> _Input | None:
            saved = settings().inputs.get(key)
            return _decode(saved.settings) if saved and saved.enabled else None

        def hand_on(post: Post) -> Pending:
            take(pending := Pending(post))
            return pending

        return cls(identify, is_password_of, running_input, hand_on)

    async def admit_node(self, node: str, headers: Headers) -> None:
        def check(login: _Login) -> None:
            if not (login.user in (None, node) and self.is_password_of(node, login.secret)):
                self._require_operator(login, f"the password of node {node!r}")

        await self._ask(partial(check, _login(headers, node)))

    async def admit_to_input(self, name: str, headers: Headers) -> Mapping[str, str | None]:
        """Return the site of the input and of its trial by key, as far as the sender may post to them."""

        def check(login: _Login) -> dict[str, str | None]:
            found = {key: self.running_input(key) for key in (name, trial_of(name))}
            posted = {key: one for key, one in found.items() if one and one.kind == "http"}
            if own := {key: one.site for key, one in posted.items() if _is_same(login.secret, one.secret)}:
                return own
            self._require_operator(login, f"the secret of an input {name!r} that is switched on")
            if posted:
                return {key: one.site for key, one in posted.items()}
            if other := found[name]:
                raise ConflictError(f"Input {name!r} is of the kind {other.kind}. Only `http` takes posts.")
            raise NotFoundError(f"There is no input {name!r} here, or it is switched off.")

        return await self._ask(partial(check, _login(headers)))

    async def post(self, post: Post) -> Outcome:
        if self._waiting >= limits.MAX_WAITING_POSTS:
            raise UnavailableError(
                f"{limits.MAX_WAITING_POSTS} posts wait to be stored. Send it again shortly."
            )
        self._waiting += 1
        try:
            return await self.hand_on(post)
        finally:
            self._waiting -= 1

    async def _ask(self, check: Callable[[], Found]) -> Found:
        try:
            async with asyncio.timeout(limits.MAX_POST_WAIT_S):
                return await asyncio.wrap_future(self._asking.submit(check))
        except TimeoutError:
            raise UnavailableError("The database does not answer.") from None

    def _require_operator(self, login: _Login, otherwise: str) -> None:
        if (caller := self.identify(login.secret)) is None:
            raise HTTPException(
                401, f"This is neither {otherwise} nor a token that is valid here.", _CHALLENGE
            )
        require(caller, "operator")


def _login(headers: Headers, user: str = "") -> _Login:
    """`user` is the name that is expected, which may hold a colon."""
    scheme, _, given = headers.get("authorization", "").partition(" ")
    try:
        if scheme.lower() == "basic":
            both = base64.b64decode(given).decode()
            name = user if both.startswith(f"{user}:") else both.partition(":")[0]
            return _Login(name, both[len(name) + 1 :])
        if secret := given.strip() if scheme.lower() == "bearer" else headers.get("x-api-key"):
            return _Login(None, secret.encode("latin-1").decode())
    except ValueError:
        raise HTTPException(401, "The login is not valid Base64 or UTF-8.", _CHALLENGE) from None
    raise HTTPException(401, "Log in with Basic, or send `Authorization: Bearer SECRET`.", _CHALLENGE)


def _is_same(given: str, secret: str | None) -> bool:
    return bool(secret) and secrets.compare_digest(given.encode(), (secret or "").encode())

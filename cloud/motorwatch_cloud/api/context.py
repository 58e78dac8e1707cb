"""What a route is given: the running parts, and who is asking."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Protocol

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from motorwatch_cloud.access.access import Access, Role
from motorwatch_cloud.access.access import Caller as Caller
from motorwatch_cloud.plant import sites
from motorwatch_cloud.plant.models import StoreShelf
from motorwatch_cloud.store.database import ConflictError, Database
from motorwatch_core.plant.assignments import InForce
from motorwatch_core.protocol.replies import Command


class OwnBroker(Protocol):
    """A broker that checks passwords against our store."""

    def disconnect(self, username: str) -> None: ...


@dataclass(frozen=True)
class Parts:
    database: Database
    access: Access
    trouble: Callable[[], str | None] = lambda: None  # Why measurements are not being accepted.
    broker: OwnBroker | None = None
    broker_port: int | None = None
    clock: Callable[[], float] = time.time
    command_here: Callable[[str, Command], None] | None = None  # Publishes on this process's broker.
    models_changed: Callable[[], None] = lambda: None  # Tells this process's monitors.
    for_edges: bool = False  # Whether this is `cloud`, whose edges hand passwords to their brokers.
    data: Path | None = None  # The folder whose disk is watched.
    stopping: Callable[[], bool] = lambda: False

    def models_of(self, motor: str | None) -> list[bytes]:
        """The files of the user's own models that judge a motor; without one, those of all motors."""
        shelf = StoreShelf(self.database)
        return [shelf.model(model) for model in InForce(shelf.assignments()).of(motor).values()]

    def send_command(self, node: str, command: Command) -> None:
        """On our own broker, or by way of the node's edge. Nothing confirms that the node got it."""
        with self.database.write() as db:
            if sites.queue_command(db, node, command, self.clock()):
                return
        if self.command_here is None:
            raise ConflictError(f"No edge has heard from node {node!r} yet.")
        self.command_here(node, command)


async def _parts(request: Request) -> Parts:
    parts: Parts = request.app.state.parts
    return parts


Context = Annotated[Parts, Depends(_parts)]


def _identified(
    request: Request,
    parts: Context,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> Caller:
    in_session: Callable[[Request], Caller | None] = request.app.state.in_session
    caller = parts.access.identify(bearer.credentials) if bearer else in_session(request)
    if caller is None:
        detail = "This token is not valid." if bearer else "Send the header `Authorization: Bearer TOKEN`."
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
    return caller


_Identified = Annotated[Caller, Depends(_identified)]


def require(caller: Caller, role: Role) -> Caller:
    if not caller.may(role):
        raise HTTPException(403, f"This needs the role {role}; {caller.name!r} has the role {caller.role}.")
    return caller


async def by_method(request: Request, caller: _Identified) -> None:
    """The least that any route asks for."""
    require(caller, "viewer" if request.method in ("GET", "HEAD") else "operator")


def _with_role(role: Role) -> Callable[..., object]:
    async def checked(caller: _Identified) -> Caller:
        return require(caller, role)

    return checked


Viewer = Annotated[Caller, Depends(_with_role("viewer"))]
Operator = Annotated[Caller, Depends(_with_role("operator"))]
Admin = Annotated[Caller, Depends(_with_role("admin"))]
Edge = Annotated[Caller, Depends(_with_role("edge"))]

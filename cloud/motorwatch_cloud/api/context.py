"""What a route is given: the server's services, and who is asking."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from motorwatch_cloud.access.access import Caller as Caller
from motorwatch_cloud.access.access import Role
from motorwatch_cloud.api.problems import RefusedError
from motorwatch_cloud.services import Services


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Context = Annotated[Services, Depends(_services)]


def _identified(
    request: Request,
    services: Context,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> Caller:
    in_session: Callable[[Request], Caller | None] = request.app.state.in_session
    caller = services.access.identify(bearer.credentials) if bearer else in_session(request)
    if caller is None:
        detail = "This token is not valid." if bearer else "Send the header `Authorization: Bearer TOKEN`."
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
    return caller


Identified = Annotated[Caller, Depends(_identified)]


def require(caller: Caller, role: Role) -> Caller:
    if not caller.may(role):
        detail = f"This needs the role {role}; {caller.name!r} has the role {caller.role}."
        raise RefusedError(
            403, detail, f"This takes the role {role}, and yours is {caller.role}. Ask an admin."
        )
    return caller


async def by_method(request: Request, caller: Identified) -> None:
    """Require the least role that any route asks for."""
    require(caller, "viewer" if request.method in ("GET", "HEAD") else "operator")


def _with_role(role: Role) -> Callable[..., object]:
    async def checked(caller: Identified) -> Caller:
        return require(caller, role)

    return checked


Viewer = Annotated[Caller, Depends(_with_role("viewer"))]
Operator = Annotated[Caller, Depends(_with_role("operator"))]
Admin = Annotated[Caller, Depends(_with_role("admin"))]
Edge = Annotated[Caller, Depends(_with_role("edge"))]

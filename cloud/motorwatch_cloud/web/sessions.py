"""Browser sessions. One lasts until it expires, is signed out, or its token or person is removed."""

from urllib.parse import urlsplit

from fastapi import HTTPException, Request, Response

from motorwatch_cloud.access import sessions
from motorwatch_cloud.access.access import Access
from motorwatch_cloud.api.context import Caller
from motorwatch_cloud.services import Services
from motorwatch_cloud.web import cookies
from motorwatch_core.data.times import DAY_S, HOUR_S

SESSION_S = 30 * DAY_S
INVITATION_S = HOUR_S
# Another site's page can send a header of its own only if we allow it by CORS, and we never do.
OWN_PAGE_HEADER = "X-Requested-With"


def caller(request: Request) -> Caller | None:
    secret = cookies.read(request, _cookie(request))
    if not secret:
        return None
    check_own_page(request)
    services: Services = request.app.state.services
    with services.database.read() as db:
        key = sessions.holder(db, "session", secret, services.clock())
    return services.access.recall(key) if key else None


def check_own_page(request: Request) -> None:
    if request.method not in ("GET", "HEAD") and OWN_PAGE_HEADER not in request.headers:
        raise HTTPException(403, "A browser session changes things only from Motorwatch's own pages.")


def begin(
    request: Request, response: Response, services: Services, who: Caller, life_s: float = SESSION_S
) -> None:
    with services.database.write() as db:
        secret = sessions.add(db, "session", who.key, services.clock(), life_s)
    cookies.write(request, response, _cookie(request), secret, life_s)


def end(request: Request, response: Response, services: Services) -> None:
    with services.database.write() as db:
        sessions.remove(db, "session", cookies.read(request, _cookie(request)))
    cookies.write(request, response, _cookie(request), "", 0)


def invitation(access: Access, token: str, now: float) -> str:
    """The path of a link that signs one browser in, once."""
    if (who := access.identify(token)) is None:
        return "/sign-in"
    with access.database.write() as db:
        return f"/sign-in?code={sessions.add(db, 'invitation', who.key, now, INVITATION_S)}"


def accept(services: Services, code: str) -> Caller | None:
    with services.database.write() as db:
        key = sessions.holder(db, "invitation", code, services.clock())
        sessions.remove(db, "invitation", code)
    return services.access.recall(key) if key else None


def _cookie(request: Request) -> str:
    """Cookies ignore the port, so a demo beside a real server would sign its users out."""
    services: Services = request.app.state.services
    port = urlsplit(services.public_url).port if services.public_url else request.url.port
    return f"motorwatch{port or ''}"

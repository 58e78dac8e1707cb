"""Sends a browser to the OpenID provider, and signs it in when it comes back."""

import base64
import logging
import secrets

import msgspec
import sqlalchemy as sa
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from motorwatch_cloud.access import code_flow, people
from motorwatch_cloud.access import sessions as stored_sessions
from motorwatch_cloud.access.code_flow import Attempt, SignInError
from motorwatch_cloud.access.provider import SESSION_S, Identity, Provider
from motorwatch_cloud.alerts import handling
from motorwatch_cloud.alerts.alerts import OPEN, alerts
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.plant.acts import Act
from motorwatch_cloud.services import Services
from motorwatch_cloud.web import cookies, sessions
from motorwatch_cloud.web.entrance import Next, own_page, sign_in_form
from motorwatch_cloud.web.rendering import PageRoute

log = logging.getLogger(__name__)
router = APIRouter(route_class=PageRoute, prefix="/sign-in")

ATTEMPT_S = 15 * 60  # The time to sign in at the provider, with a second factor.
_NOT_OURS = "That sign-in is too old, was used already, or began in another browser. Sign in again."


class _Begun(msgspec.Struct, array_like=True):
    """This is an attempt's cookie. Its state is a hash of all this, so none of it can be changed later."""

    chance: str
    at: float
    next: str


@router.get("/provider")
async def go_to_provider(request: Request, services: Context, next: Next) -> Response:
    begun = _Begun(secrets.token_urlsafe(32), services.clock(), next)
    attempt = _attempt(services, base64.urlsafe_b64encode(msgspec.msgpack.encode(begun)).decode().rstrip("="))
    try:
        response = RedirectResponse(await code_flow.authorization_url(_provider(services), attempt), 303)
    except SignInError as error:
        return sign_in_form(services, next, str(error), error.status)
    cookies.write(
        request, response, _cookie(attempt.value("state")), attempt.secret, ATTEMPT_S, router.prefix
    )
    return response


@router.get("/callback")
async def come_back(
    request: Request, services: Context, state: str = "", code: str = "", error: str = ""
) -> Response:
    provider, attempt = _provider(services), _attempt(services, cookies.read(request, _cookie(state)))
    begun = _read(attempt.secret) if state == attempt.value("state") else None
    if begun is None:
        return sign_in_form(services, "/", _NOT_OURS, 403)
    next = own_page(begun.next)
    response: Response = RedirectResponse(next, 303)
    try:
        if services.clock() - begun.at > ATTEMPT_S:
            raise SignInError(_NOT_OURS)
        if not code:
            why = f"{error} {request.query_params.get('error_description', '')}"
            log.warning("%s refused a sign-in: %.300r.", provider.issuer, why)
            raise SignInError("Your sign-in service did not sign you in.")
        identity = await code_flow.redeem(provider, attempt, code)
        await run_in_threadpool(_let_in, request, response, services, identity, state)
    except SignInError as refusal:
        response = sign_in_form(services, next, str(refusal), refusal.status)
    cookies.write(request, response, _cookie(state), "", 0, router.prefix)
    return response


def _let_in(request: Request, response: Response, services: Services, identity: Identity, state: str) -> None:
    provider, now = _provider(services), services.clock()
    with services.database.write() as db:
        if not stored_sessions.use_once(db, state, now, 2 * ATTEMPT_S):  # Replicas' clocks may differ.
            raise SignInError(_NOT_OURS)
        former = people.present_name(db, identity)
        person = people.admit(db, identity, provider.rules, now)
        if person and former and person.name != former:
            _hand_over(db, former, person.name, now)
    if person is None:
        held = "is missing" if identity.groups is None else f"holds {sorted(identity.groups)!r:.2000}"
        log.warning("%.80r has no role, since the claim %r %s.", identity.name, provider.groups_claim, held)
        raise SignInError("You are in none of the groups that may use Motorwatch. Ask its admin for access.")
    sessions.begin(request, response, services, person, SESSION_S)


def _hand_over(db: sa.Connection, former: str, name: str, now: float) -> None:
    """Keep a person's open alerts theirs under their new name."""
    theirs = sa.select(alerts.c.id).where(alerts.c.state.in_(OPEN), alerts.c.assignee == former)
    for id in db.scalars(theirs).all():
        handling.note(db, id, "assignee", Act(now, former, name), assignee=name)


def _provider(services: Services) -> Provider:
    if services.provider is None:
        raise HTTPException(404, "This Motorwatch has no sign-in service. Sign in with a token.")
    return services.provider


def _attempt(services: Services, secret: str) -> Attempt:
    return Attempt(secret, f"{services.public_url}{router.prefix}/callback")


def _cookie(state: str) -> str:
    """Each attempt has its own, since several tabs may sign in at once."""
    return f"motorwatch-sign-in-{state[:12]}"


def _read(secret: str) -> _Begun | None:
    try:
        return msgspec.msgpack.decode(base64.urlsafe_b64decode(secret + "=="), type=_Begun)
    except (ValueError, msgspec.DecodeError):
        return None

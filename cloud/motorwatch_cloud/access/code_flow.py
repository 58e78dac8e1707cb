"""OpenID Connect's code flow with PKCE, which Authlib carries out and checks."""

import asyncio
import hashlib
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from motorwatch_cloud.access.provider import Identity, Provider
from motorwatch_core.errors import MotorwatchError

if TYPE_CHECKING:
    from authlib.integrations.starlette_client import StarletteOAuth2App

log = logging.getLogger(__name__)
_PATIENCE_S = 10  # For all that one step asks of the provider.
_CLOCKS_APART_S = 120
_SCOPES = "profile email"


class SignInError(MotorwatchError):
    """The message is for the person, who may be a stranger. The cause is in the log."""

    status = 403


class ProviderDownError(SignInError):
    status = 503


@dataclass(frozen=True)
class Attempt:
    """One browser's attempt to sign in.

    Its values follow from a secret that only that browser holds, so any replica can finish it.
    """

    secret: str
    callback_url: str

    def value(self, purpose: str) -> str:
        return hashlib.sha256(f"{purpose} {self.secret}".encode()).hexdigest()


async def authorization_url(provider: Provider, attempt: Attempt) -> str:
    async with _client(provider) as client:
        # Some providers tell groups only for this scope, and others refuse a scope that they do not know.
        has_groups = "groups" in client.server_metadata.get("scopes_supported", ())
        scopes = (provider.scopes or _SCOPES + " groups" * has_groups).replace(",", " ").split()
        made = await client.create_authorization_url(
            attempt.callback_url,
            scope=" ".join(dict.fromkeys(["openid", *scopes])),
            state=attempt.value("state"),
            nonce=attempt.value("nonce"),
            code_verifier=attempt.value("verifier"),
        )
        return str(made["url"])


async def redeem(provider: Provider, attempt: Attempt, code: str) -> Identity:
    async with _client(provider) as client:
        token = await client.fetch_access_token(
            attempt.callback_url, code=code, code_verifier=attempt.value("verifier")
        )
        claims = await client.parse_id_token(token, attempt.value("nonce"), leeway=_CLOCKS_APART_S)
        if claims is None:
            raise ValueError("the answer has no ID token")
        identity = provider.identity(claims)
        is_whole = identity.groups is not None and claims.get("name")
        if is_whole or "userinfo_endpoint" not in client.server_metadata:
            return identity
        try:
            more = await client.userinfo(token={**token, "userinfo": claims})
        except Exception:
            if identity.groups is None:
                raise
            return identity  # Some providers refuse to tell user info, and it would only have given a name.
        return provider.identity({**more, **{key: one for key, one in claims.items() if one is not None}})


@asynccontextmanager
async def _client(provider: Provider) -> AsyncIterator["StarletteOAuth2App"]:
    """Discover the provider anew, so that new keys hold at once and nobody is sent to one that is down."""
    # These are slow to load, and many installations have no provider. Authlib deprecates httpx for httpx2.
    import httpx2
    from authlib.integrations.starlette_client import StarletteIntegration, StarletteOAuth2App

    client = StarletteOAuth2App(
        StarletteIntegration("provider"),
        client_id=provider.client_id,
        client_secret=provider.client_secret,
        server_metadata_url=f"{provider.issuer}/.well-known/openid-configuration",
        client_kwargs={
            "code_challenge_method": "S256",
            "verify": provider.tls,
            "timeout": _PATIENCE_S,
            "trust_env": provider.issuer.startswith("https:"),  # No proxy may see the secret in plain text.
        },
    )
    try:
        async with asyncio.timeout(_PATIENCE_S):
            methods = (await client.load_server_metadata()).get("token_endpoint_auth_methods_supported", ())
            if (
                provider.client_secret
                and "client_secret_post" in methods
                and "client_secret_basic" not in methods
            ):
                client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
            yield client
    except (httpx2.HTTPError, TimeoutError) as error:
        _log(provider, error)
        raise ProviderDownError(
            "Motorwatch cannot reach your sign-in service. Try again later, or sign in with a token."
        ) from None
    except Exception as error:  # A provider may answer anything, and Authlib raises many kinds for it.
        _log(provider, error)
        raise SignInError(
            "The answer of your sign-in service is not valid. Try again. Motorwatch's log says why."
        ) from None


def _log(provider: Provider, error: Exception) -> None:
    cause = f"{type(error).__name__}: {error}"
    if provider.client_secret:
        cause = cause.replace(provider.client_secret, "[the client secret]")
    advice = " Give its authority's certificate with --oidc-ca." * ("CERTIFICATE_VERIFY_FAILED" in cause)
    log.warning("A sign-in through %s failed: %.500r.%s", provider.issuer, cause, advice)

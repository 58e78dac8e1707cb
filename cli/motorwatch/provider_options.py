"""The options for signing in through OpenID Connect."""

import ssl
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from motorwatch import web_addresses
from motorwatch.server_options import FILE, Command, ServerOptions, together
from motorwatch_core.errors import MotorwatchError

if TYPE_CHECKING:
    from motorwatch_cloud.access.provider import Provider


def _groups_option(role: str) -> Callable[[Command], Command]:
    def split(_: click.Context, __: click.Parameter, given: str | None) -> tuple[str, ...]:
        """Groups' names may hold spaces, and those from LDAP have commas."""
        return tuple(filter(None, map(str.strip, (given or "").split(";"))))

    meaning = f"The groups that give the role {role}, with ; between them."
    return click.option(f"--oidc-{role}s", metavar="GROUPS", callback=split, help=meaning)


provider_options = together(
    click.option(
        "--oidc-issuer",
        metavar="URL",
        callback=web_addresses.issuer,
        help="Let people sign in through this OpenID provider.",
    ),
    click.option("--oidc-client-id", help="Motorwatch's id at the provider."),
    click.option("--oidc-client-secret", help="Set this as a variable, since `ps` shows options to all."),
    *map(_groups_option, ("admin", "operator", "viewer")),
    click.option("--oidc-groups-claim", default="groups", help="The claim that lists a person's groups."),
    click.option(
        "--oidc-scopes", help="Beside openid.  [default: profile email, and groups if it is offered]"
    ),
    click.option("--oidc-ca", type=FILE, help="The PEM certificate of the provider's private authority."),
)


def provider_of(options: ServerOptions) -> "Provider | None":
    """This asks nothing of the provider, so a server starts while that is down."""
    from motorwatch_cloud.access.provider import Provider

    has_groups = options.oidc_admins or options.oidc_operators or options.oidc_viewers
    if options.oidc_issuer is None:
        if options.oidc_client_id or has_groups:
            raise MotorwatchError("The options for OpenID Connect need --oidc-issuer.")
        return None
    if not options.oidc_client_id:
        raise MotorwatchError("--oidc-issuer needs --oidc-client-id.")
    if not options.public_url:
        raise MotorwatchError("--oidc-issuer needs --public-url, to which the provider sends people back.")
    if not has_groups:
        raise MotorwatchError("Nobody could sign in: give --oidc-admins, --oidc-operators or --oidc-viewers.")
    try:
        tls = ssl.create_default_context(cafile=options.oidc_ca)
    except OSError as error:
        raise MotorwatchError(f"--oidc-ca takes a PEM certificate ({error}).") from None
    return Provider(
        options.oidc_issuer,
        options.oidc_client_id,
        options.oidc_client_secret,
        {"admin": options.oidc_admins, "operator": options.oidc_operators, "viewer": options.oidc_viewers},
        options.oidc_groups_claim,
        options.oidc_scopes,
        tls,
    )

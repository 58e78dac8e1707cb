"""Checks the options that take a web address."""

import re
from urllib.parse import SplitResult, urlsplit

import click

_SUB_PATH = re.compile(r"(/[\w~-][\w.~-]*)*", re.ASCII)
_HOST = re.compile(r"[\w.:\[\]-]+", re.ASCII)


def public_url(_: click.Context, __: click.Parameter, given: str | None) -> str | None:
    if not given:
        return None
    parts = _split(given.strip().rstrip("/"), "https://plant.example/motorwatch")
    if not _SUB_PATH.fullmatch(parts.path):
        raise click.BadParameter("Its path may hold only letters, digits, and . _ ~ - between the slashes.")
    if f"{parts.path}/".startswith("/api/v1/"):
        raise click.BadParameter("Choose another path. Requests to the API would be taken for its pages.")
    return parts.geturl()


def issuer(_: click.Context, __: click.Parameter, given: str | None) -> str | None:
    if not given:
        return None
    url = given.strip().removesuffix("/.well-known/openid-configuration").rstrip("/")
    parts = _split(url, "https://login.example/realms/plant")
    if parts.scheme == "http" and parts.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise click.BadParameter(
            "Give an https:// address, or anyone on the network could pass for the provider."
        )
    return parts.geturl()


def _split(url: str, example: str) -> SplitResult:
    if not url.isascii():
        raise click.BadParameter("Use only ASCII letters. Write a host that has others in its xn-- form.")
    try:
        parts = urlsplit(url)
        whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        if whole and _HOST.fullmatch(parts.netloc) and not parts.query and not parts.fragment:
            return parts
    except ValueError:
        pass
    raise click.BadParameter(f"Give an address such as {example}, without a login, ? or #.")

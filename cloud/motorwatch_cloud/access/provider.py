"""The OpenID provider through which people sign in, and the roles that its groups give."""

import hashlib
import ssl
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from motorwatch_cloud.access.access import Role
from motorwatch_core.data.times import HOUR_S

# Only a sign-in tells what the provider thinks of a person, so rights that were taken away there last this
# long. With less, people would have to sign in again within a shift.
SESSION_S = 12 * HOUR_S


@dataclass(frozen=True)
class Identity:
    """This is what the provider has vouched for."""

    issuer: str
    subject: str
    name: str  # People can often choose it, so it proves nothing.
    email: str | None
    groups: set[str] | None  # It is None if the claim is missing.
    role: Role | None


@dataclass(frozen=True)
class Provider:
    issuer: str
    client_id: str
    client_secret: str | None = field(repr=False)
    groups: Mapping[Role, Collection[str]]  # The highest role comes first.
    groups_claim: str
    scopes: str | None
    tls: ssl.SSLContext

    @cached_property
    def rules(self) -> str:
        """This changes with any setting that decides who has which role."""
        groups = [(role, sorted(names)) for role, names in self.groups.items()]
        return hashlib.sha256(
            repr((self.issuer, self.client_id, self.groups_claim, groups)).encode()
        ).hexdigest()

    def _groups_in(self, claims: Mapping[str, Any]) -> set[str] | None:
        """Return None if the claim is missing. A dot in its name may lead into an object."""
        found: object = claims.get(self.groups_claim)
        if found is None:
            found = claims
            for part in self.groups_claim.split("."):
                found = found.get(part) if isinstance(found, Mapping) else None
        if isinstance(found, list | dict):
            return {str(one) for one in found}
        return {found} if isinstance(found, str) else None

    def identity(self, claims: Mapping[str, Any]) -> Identity:
        def text(claim: str) -> str | None:
            return value.strip() if isinstance(value := claims.get(claim), str) else None

        held = self._groups_in(claims)
        role = next((role for role, names in self.groups.items() if held and held & set(names)), None)
        in_parts = " ".join(filter(None, (text("given_name"), text("family_name"))))
        name = text("name") or in_parts or text("preferred_username") or text("upn") or text("email") or ""
        return Identity(claims["iss"], str(claims["sub"]), name, text("email"), held, role)

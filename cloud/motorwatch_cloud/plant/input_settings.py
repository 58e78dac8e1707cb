"""Checks the settings that an admin gives for an input, and keeps their secrets from being shown or moved."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from motorwatch_core.errors import InputError
from motorwatch_core.plant.inputs import InputSettings, read_settings

Kinds = Mapping[str, type[InputSettings]]


class CheckedSettings(NamedTuple):
    settings: InputSettings
    stored: str  # This is the JSON to store: what was given, with the secrets that were kept.
    kept: list[str]  # These name those secrets.


def check(given: Mapping[str, Any], kinds: Kinds, before: str | None) -> CheckedSettings:
    """A secret that is left out stays as it was `before`, and null removes it.

    Besides `InputError`, this raises pydantic's `ValidationError`, which names each wrong field.
    """
    kind = given.get("kind")
    if not isinstance(kind, str) or kind not in kinds:
        raise InputError(f"kind: must be one of {', '.join(kinds)}")
    earlier = read_settings(before, kinds) if before else None
    kept = {name: one for name, one in earlier.secrets.items() if name not in given} if earlier else {}
    kept = kept if earlier and earlier.kind == kind else {}
    whole = {name: value for name, value in (dict(given) | kept).items() if value is not None}
    settings = kinds[kind].model_validate(whole)
    if kept and earlier and earlier.destination != settings.destination:
        raise InputError(f"{next(iter(kept))}: give it again or remove it, since its address has changed")
    return CheckedSettings(settings, json.dumps(whole), list(kept))


def without_secrets(stored: str, kinds: Kinds) -> dict[str, Any]:
    """Return the settings as they were given, with the names of their secrets in place of those."""
    fields, settings = json.loads(stored), read_settings(stored, kinds)
    if settings is None:
        return {"kind": fields["kind"], "secrets": []}
    shown = {name: value for name, value in fields.items() if name not in settings.secrets}
    return shown | {"secrets": list(settings.secrets)}

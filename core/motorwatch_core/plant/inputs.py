"""An input brings in the measurements of other makers' devices. Users set it, and it reports how it does."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Literal, TypeVar

import msgspec
from pydantic import BaseModel, ConfigDict, Field, SecretStr

from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_NAME_LENGTH

InputState = Literal["connecting", "connected", "lost"]
Kind = TypeVar("Kind", bound="InputSettings")
_TRIAL = "/trial"  # No input's name holds a slash.


class Decoded(msgspec.Struct, omit_defaults=True):
    """This is a reading or a waveform that a message became, as a person is shown it."""

    node: str
    time: float
    point: str = ""
    values: dict[str, float] = {}
    waveform: str = ""  # This describes it in words.


class LastMessage(msgspec.Struct):
    time: float
    topic: str
    text: str
    decoded: list[Decoded] = []
    errors: list[str] = []


class LastError(msgspec.Struct):
    time: float
    text: str


class InputStatus(msgspec.Struct):
    revision: str  # It names the settings that the input runs with.
    state: InputState = "connecting"
    trouble: str | None = None  # This says why it is lost.
    last_message: LastMessage | None = None
    last_error: LastError | None = None


class SavedInput(msgspec.Struct, frozen=True):
    revision: str  # Each change of the settings gives a new one.
    settings: str  # This is JSON, and holds the secrets.
    enabled: bool = True


class InputSettings(BaseModel):
    """Each protocol adds its fields and a `title` in its config. A `SecretStr` is never shown again."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # The page offers these settings to start from.

    kind: str
    site: Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)] | None = Field(
        None, description="The site whose edge runs it."
    )
    enabled: bool = True

    @property
    def destination(self) -> str:
        """This is where its secrets are sent. They must be given again when it changes."""
        return ""

    @property
    def device_login(self) -> tuple[str, str] | None:
        """This is the user name and the password that its devices have at the server's own broker."""
        return None

    @property
    def secrets(self) -> dict[str, str]:
        return {name: value.get_secret_value() for name, value in self if isinstance(value, SecretStr)}

    def preview(self, topic: str, payload: bytes) -> LastMessage:
        """Return what a message would become. Nothing is connected to or stored."""
        raise InputError(f"An input of the kind {self.kind} takes no messages. Start a trial of it instead.")


def read_settings(stored: str, kinds: Mapping[str, type[Kind]]) -> Kind | None:
    """Return None for settings that only another version of Motorwatch takes."""
    fields = json.loads(stored)
    with suppress(KeyError, ValueError):
        return kinds[fields["kind"]].model_validate(fields)
    return None


def trial_of(name: str) -> str:
    """Return the key of an input's trial, which runs beside it with other settings and stores nothing."""
    return name + _TRIAL


def name_in(key: str) -> str:
    """Return the name of the input that a key stands for, be it that of the input or of its trial."""
    return key.removesuffix(_TRIAL)

"""Reads the variables of an OPC UA server at a steady pace, as readings and waveforms."""

import re
from functools import partial
from typing import TYPE_CHECKING, Literal, Self
from urllib.parse import urlsplit

import numpy as np
from pydantic import ConfigDict, Field, SecretStr, field_validator, model_validator

from motorwatch_core import limits
from motorwatch_core.data.headers import Header
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.quantities import WAVEFORM_CHANNELS, waveform_unit
from motorwatch_core.data.units import SAME, conversion, spell_unit
from motorwatch_core.errors import InputError
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_edge.inputs.feed import Feed
from motorwatch_edge.inputs.polling import Poll, Polled, PolledField, quieten
from motorwatch_models.signal import Array

if TYPE_CHECKING:
    from motorwatch_edge.inputs.opcua_session import Session

_NODE_ID = re.compile(
    r"(ns=(?P<index>[0-9]{1,5});|nsu=[^;]+;)?"
    r"(i=(?P<number>[0-9]{1,10})|s=.+|g=[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|b=[\w+/=]+)",
    re.ASCII,
)


class Variable(PolledField):
    node_id: str = Field(max_length=4096, description="Such as nsu=urn:plant;s=Pump.Speed, or ns=2;i=1001.")
    rate_hz: float | None = Field(
        None,
        ge=1,
        le=limits.MAX_RATE_HZ,
        description="The sample rate, if it is a waveform.",
    )

    @field_validator("node_id")
    @classmethod
    def _is_a_node_id(cls, text: str) -> str:
        parts = _NODE_ID.fullmatch(text := text.strip())
        if not parts or int(parts["index"] or 0) >= 2**16 or int(parts["number"] or 0) >= 2**32:
            raise ValueError("a node id is written like nsu=urn:plant;s=Pump.Speed or ns=2;i=1001")
        return text


class OpcUa(Polled):
    model_config = ConfigDict(title="OPC UA")

    url: str = Field(max_length=2048, description="Such as opc.tcp://plc:4840.")
    security: Literal["strongest", "SignAndEncrypt", "Sign", "None"] = Field(
        "strongest",
        description="By default, the strongest that the server offers, and never less than before.",
    )
    username: str | None = Field(None, max_length=256, description="Leave it out to log in anonymously.")
    password: SecretStr | None = Field(None, max_length=1024, description="It is only sent encrypted.")
    allow_plain_password: bool = Field(False, description="Send the password even if it cannot be encrypted.")
    server_thumbprint: str | None = Field(
        None, description="The SHA-1 thumbprint of the only certificate that the server may show."
    )
    fields: dict[str, Variable] = Field(
        min_length=1, max_length=limits.MAX_POLLED_FIELDS, description="The variables to read."
    )

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, text: str) -> str:
        url = urlsplit(text.strip())
        if "@" in text:
            raise ValueError("give the login as `username` and `password`, not in the URL")
        if url.scheme != "opc.tcp" or not url.hostname or url.port == 0:
            raise ValueError("must be like opc.tcp://plc:4840")
        return url._replace(netloc=url.netloc if url.port else f"{url.netloc.rstrip(':')}:4840").geturl()

    @field_validator("server_thumbprint")
    @classmethod
    def _is_a_thumbprint(cls, text: str | None) -> str | None:
        digits = re.sub(r"[\s:]", "", text or "").upper()
        if digits and not re.fullmatch("[0-9A-F]{40}", digits):
            raise ValueError("must be 40 hex digits")
        return digits or None

    @field_validator("fields", mode="before")
    @classmethod
    def _a_node_id_is_enough(cls, fields: object) -> object:
        if not isinstance(fields, dict):
            return fields
        return {key: {"node_id": one} if isinstance(one, str) else one for key, one in fields.items()}

    @model_validator(mode="after")
    def _can_be_stored(self) -> Self:
        if self.password and not self.username:
            raise ValueError("a `password` needs its `username`")
        self.targets(self.fields_of_readings)
        for key in self.fields.keys() - self.fields_of_readings.keys():
            self.capture(key, self.fields[key], np.zeros(1))
        return self

    @property
    def destination(self) -> str:
        """A stored password is not sent in the clear, or to another certificate, without being given anew."""
        return f"{self.url} {self.allow_plain_password} {self.server_thumbprint}"

    @property
    def fields_of_readings(self) -> dict[str, Variable]:
        return {key: field for key, field in self.fields.items() if not field.rate_hz}

    def capture(self, key: str, field: Variable, raw: Array) -> Waveform:
        """Return an array as a waveform, which has no time yet."""
        header = Header.parse(field.name or key)
        meaning, values = meaning_of(header.key), raw * field.scale + field.offset
        channel = "vibration" if meaning.channel == "acceleration" else meaning.channel
        if not meaning.understood or channel not in WAVEFORM_CHANNELS:
            raise InputError(f"the waveform {key!r} must be named for one of {', '.join(WAVEFORM_CHANNELS)}")
        if (unit := spell_unit(field.unit or header.unit)) and not waveform_unit(channel, unit):
            raise InputError(f"the waveform {key!r} cannot be measured in {unit!r}")
        if np.isin(raw, field.invalid).any() or not (np.abs(values) <= limits.MAX_VALUE).all():
            raise InputError("some samples have no value")
        point, axis = field.point or meaning.point or "", meaning.axis or ""
        return Waveform.from_values(
            self.node_of(field), 0, channel, unit, field.rate_hz or 0, values, None, point, axis
        )

    async def run(self, feed: Feed) -> None:
        from motorwatch_edge.inputs import opcua_session  # Its library takes most of a second to load.

        quieten("asyncua")
        async with opcua_session.opened(self, feed.host.data / "opcua") as session:
            await self.keep_polling(feed, self.url, partial(_Reader(self).poll, session))


class _Reader:
    """This is what one session knows of the variables."""

    def __init__(self, settings: OpcUa) -> None:
        self._settings, self._fields = settings, dict(settings.fields)  # These get the server's units.
        self._targets = settings.targets(settings.fields_of_readings)
        self._settled: set[str] = set()  # The units of these fields are known.
        self._last_captures: dict[str, int] = {}

    async def poll(self, session: "Session") -> Poll:
        """A value is dated by its read, since a steady one keeps the time stamp of its last change."""
        ids = {key: field.node_id for key, field in self._fields.items()}
        values = await session.read(ids)
        self._settled -= {key for key, value in values.items() if isinstance(value, str)}
        new = [key for key in ids if key not in self._settled and not isinstance(values[key], str)]
        for key, unit in (await session.units({key: ids[key] for key in new})).items():
            try:
                self._settle(key, unit)
            except InputError as error:
                values[key] = str(error)
        poll = Poll(self._targets)
        for key, value in values.items():
            if isinstance(value, str):
                poll.miss(key, value)
            elif isinstance(value, np.ndarray) != bool(self._fields[key].rate_hz):
                is_array = isinstance(value, np.ndarray)
                poll.miss(key, "it is an array, so give its `rate_hz`" if is_array else "it is not an array")
            elif isinstance(value, np.ndarray):
                self._take_capture(key, value, poll)
            else:
                poll.take(key, value)
        return poll

    def _settle(self, key: str, unit: str | None) -> None:
        """Use the server's unit where the user gave none, or raise if that cannot be done safely."""
        field = self._settings.fields[key]
        name = field.name or key
        is_scaled = (field.scale, field.offset) != SAME
        if field.unit or Header.parse(name).unit or (is_scaled and not meaning_of(name).quantity):
            unit = ""
        if unit is None:
            raise InputError("its engineering unit cannot be read, so give its `unit`")
        if is_scaled and conversion(unit, meaning_of(name).unit) != SAME:
            raise InputError(f"the server has it in {unit!r:.40}, so give the `unit` that it has once scaled")
        field = field.model_copy(update={"unit": unit}) if unit else field
        if field != self._fields[key]:
            fields = self._fields | {key: field}
            try:
                if field.rate_hz:
                    self._settings.capture(key, field, np.zeros(1))
                else:
                    self._targets |= self._settings.targets(self._beside(key, fields))
            except InputError:
                raise InputError(f"the server has it in {unit!r:.40}, so give a `unit` and `scale`") from None
            self._fields = fields
        self._settled.add(key)

    def _beside(self, key: str, fields: dict[str, Variable]) -> dict[str, Variable]:
        """Return the fields that are in one reading with this one."""
        place = self._targets[key][:2]
        return {other: fields[other] for other, target in self._targets.items() if target[:2] == place}

    def _take_capture(self, key: str, raw: Array, poll: Poll) -> None:
        """Only an array that has been seen to change is new. The first may be of any age."""
        digest = hash(raw.tobytes())
        try:
            waveform = self._settings.capture(key, self._fields[key], raw)
        except InputError as error:
            poll.miss(key, str(error))
        else:
            poll.take_waveform(key, waveform if self._last_captures.get(key, digest) != digest else None)
        self._last_captures[key] = digest

"""Reads registers over Modbus TCP. It sends no function but 3 and 4, so it cannot write to a device."""

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import ConfigDict, Field, field_validator, model_validator

from motorwatch_core import limits
from motorwatch_edge.inputs.feed import Feed
from motorwatch_edge.inputs.polling import Poll, Polled, PolledField, quieten

Table = Literal["holding", "input"]
Order = Literal["big", "little"]

_MOST_REGISTERS = 125  # The protocol allows so many in one request.
_REOPEN_S = 0.1  # A device that takes one connection needs a moment to let go of the last.
_SILENCES_A_POLL = 3  # After so many, what has been read is handed on before more units are asked.
_PATIENCE = 4  # Silent units get one part of the time, and those that answer so many.
_TINY, _USUAL = 1e-9, (1e-3, 1e6)  # No instrument resolves the first. Most figures lie in the second.
_NOT_REACHED = (10, 11)  # With these exceptions, a gateway says that the unit behind it does not answer.
_EXCEPTIONS = {1: "illegal function", 2: "no such address", 3: "illegal value", 4: "failure", 6: "busy"}


class Register(PolledField):
    address: str = Field(description="Counted from 0, or as a manual's 40001 or 30001, which is address 0.")
    table: Table | None = Field(None, description="For an address that counts from 0; by default holding.")
    type: Literal["uint16", "int16", "uint32", "int32", "uint64", "int64", "float32", "float64"] = Field(
        "uint16", description="Use a signed type for what can be negative, such as a speed in reverse."
    )
    word_order: Order = Field("big", description="Big if the first register holds the highest part.")
    byte_order: Order = Field("big", description="Little if the two bytes of each register are swapped.")
    unit_id: int | None = Field(None, ge=0, le=255, description="Its unit, if that is not the input's.")

    @model_validator(mode="after")
    def _is_in_the_table(self) -> Self:
        if not 0 <= self.place()[1] <= 2**16 - self.count:
            raise ValueError("an address is 0 to 65535, or a number such as 40001, 30001 or 400001")
        return self

    def place(self) -> tuple[Table, int]:
        """Return its table, and the address that a request carries."""
        text = self.address.strip().lower()
        if not re.fullmatch(r"0x[0-9a-f]{1,4}|[0-9]{1,6}", text):
            raise ValueError("an address is a whole number, such as 100, 0x64 or 40101")
        if not re.fullmatch(r"[34][0-9]{4,5}", text):
            return self.table or "holding", int(text, 16 if "x" in text else 10)
        table: Table = "holding" if text[0] == "4" else "input"
        number = int(text[1:])
        if self.table or not number:
            first = f"Leave `table` out to read {table} address {number - 1}. " * bool(number)
            raise ValueError(
                f"{text} may be a manual's register number, which counts from 1 and names its table. {first}"
                f"An address of 30000 to 49999 that counts from 0 is written in hex, such as 0x9C40 for 40000"
            )
        return table, number - 1

    @property
    def count(self) -> int:
        return np.dtype(self.type).itemsize // 2

    def number(self, registers: list[int]) -> float | str:
        """Return the raw number, or say why there is none."""
        words = registers if self.word_order == "big" else registers[::-1]
        if self.type.startswith("float"):
            number, swapped = self._float(words), self._float(words[::-1])
            if 0 < abs(number) < _TINY and _USUAL[0] < abs(swapped) < _USUAL[1]:  # It would pass for a 0.
                return "the `word_order` looks wrong, since only the other one gives a usual number"
            return number
        data, is_signed = self._bytes(words), self.type.startswith("int")
        pattern, half = int.from_bytes(data), 2 ** (8 * len(data) - 1)
        if pattern in ((half, half - 1) if is_signed else (2 * half - 1,)) or pattern in self.invalid:
            return f"the device gives 0x{pattern:X}, which means no value"
        return int.from_bytes(data, signed=is_signed)

    def _bytes(self, words: Sequence[int]) -> bytes:
        return b"".join(word.to_bytes(2, self.byte_order) for word in words)

    def _float(self, words: Sequence[int]) -> float:
        """By way of its shortest text, a float32 is 21.3 and not 21.299999237."""
        return float(str(np.frombuffer(self._bytes(words), np.dtype(self.type).newbyteorder(">"))[0]))


class Modbus(Polled):
    model_config = ConfigDict(title="Modbus TCP")

    host: str = Field(max_length=253, description="The name or IP address of the device.")
    port: int = Field(502, ge=1, le=65535, description="Its TCP port.")
    unit_id: int = Field(1, ge=0, le=255, description="Also called the slave address or device id.")
    fields: dict[str, Register] = Field(
        min_length=1, max_length=limits.MAX_POLLED_FIELDS, description="The registers to read."
    )

    @field_validator("host")
    @classmethod
    def _is_a_host_alone(cls, host: str) -> str:
        if not re.fullmatch(r"[\w.:-]+", host := host.strip()):
            raise ValueError("must be a name or an IP address, such as 192.168.0.20")
        if host.count(":") == 1:
            raise ValueError("give the port apart from the host")
        host.encode("idna")  # It refuses an empty or overlong part.
        return host

    @field_validator("fields", mode="before")
    @classmethod
    def _an_address_is_enough(cls, fields: object) -> object:
        if not isinstance(fields, dict):
            return fields
        return {key: {"address": one} if isinstance(one, int | str) else one for key, one in fields.items()}

    @model_validator(mode="after")
    def _can_be_stored(self) -> Self:
        self.targets(self.fields)
        return self

    async def run(self, feed: Feed) -> None:
        quieten("pymodbus")
        with closing(_Device(self)) as device:
            await self.keep_polling(feed, device.address, device.poll)


class _Span(NamedTuple):
    table: Table
    start: int
    end: int
    key: str


class _NoAnswerError(Exception):
    """A unit cannot be read now. Its text says why."""


class _Device:
    """This is one connection, with every unit behind it."""

    def __init__(self, settings: Modbus) -> None:
        from pymodbus.client import AsyncModbusTcpClient

        self._settings, self._targets = settings, settings.targets(settings.fields)
        self.address, self._blocks = f"{settings.host}:{settings.port}", _blocks(settings)
        self._silent: dict[int, str] = {}  # This says why, and the unit that has waited longest is first.
        self._retry_at, self._got_bytes = 0.0, False
        self._client = AsyncModbusTcpClient(
            settings.host,
            port=settings.port,
            timeout=settings.timeout_s,
            retries=0,
            reconnect_delay=0,
            trace_packet=self._note_packet,
        )

    def close(self) -> None:
        self._client.close()

    async def poll(self) -> Poll:
        """Read the units that answer, and then, when it is their turn, the silent ones until one fails."""
        poll, before = Poll(self._targets), list(self._silent)
        for unit in [unit for unit in self._blocks if unit not in before]:
            poll.is_cut_short = len(self._silent) - len(before) >= _SILENCES_A_POLL
            if poll.is_cut_short:
                break
            await self._read_unit(unit, poll)
        for unit in before if poll.is_empty or time.monotonic() >= self._retry_at else ():
            if not await self._read_unit(unit, poll):
                break
        for unit, why in self._silent.items():
            for span in (span for block in self._blocks[unit] for span in block):
                poll.miss(span.key, why)
        return poll

    async def _read_unit(self, unit: int, poll: Poll) -> bool:
        blocks, began = self._blocks[unit], time.monotonic()
        self._silent.pop(unit, None)
        for at, block in enumerate(blocks):
            try:
                await self._read_block(unit, block, poll)
            except _NoAnswerError as error:
                for span in (span for unread in blocks[at:] for span in unread):
                    poll.miss(span.key, str(error))
                blocks.append(blocks.pop(at))  # Some devices say nothing to a wrong address, so it goes last.
                if at == 0:
                    self._silent[unit] = str(error)
                    self._retry_at = time.monotonic() + _PATIENCE * (time.monotonic() - began)
                return at > 0
        return True

    async def _read_block(self, unit: int, block: list[_Span], poll: Poll) -> None:
        """A block that is refused is read in halves, down to the field that is at fault."""
        table, start = block[0].table, block[0].start
        answer = await self._ask(unit, table, start, max(span.end for span in block) - start)
        if isinstance(answer, list):
            for span in block:
                raw = self._settings.fields[span.key].number(answer[span.start - start : span.end - start])
                if isinstance(raw, str):
                    poll.miss(span.key, raw)
                else:
                    poll.take(span.key, raw)
        elif len(block) > 1:
            await self._read_block(unit, block[: len(block) // 2], poll)
            await self._read_block(unit, block[len(block) // 2 :], poll)
        else:
            why = f"exception {answer}, {_EXCEPTIONS.get(answer, 'unusual')}"
            poll.miss(block[0].key, f"unit {unit} refuses {table} address {start} ({why})")

    async def _ask(self, unit: int, table: Table, start: int, count: int) -> list[int] | int:
        """Return the registers, or the code of the exception."""
        from pymodbus import ModbusException
        from pymodbus.pdu import PDUexception

        client, self._got_bytes = self._client, False
        if not client.connected and not await client.connect():
            raise _NoAnswerError(f"{self.address} takes no connection; it may be off, or have no free one")
        read = client.read_holding_registers if table == "holding" else client.read_input_registers
        try:
            response = await read(start, count=count, device_id=unit)
        except ModbusException:
            response = None
        if isinstance(response, PDUexception):
            if response.exception_code in _NOT_REACHED:
                raise _NoAnswerError(f"the gateway {self.address} cannot reach unit {unit}")
            return response.exception_code
        if response and len(response.registers) == count:
            return list(response.registers)
        what = f"gives no answer within {self._settings.timeout_s:g} s"
        what = what if client.connected else "has closed the connection"
        what = "gives an answer that is not valid Modbus TCP" if self._got_bytes else what
        client.close()  # Else a late answer could pass for the next, since not every device numbers them.
        await asyncio.sleep(_REOPEN_S)
        raise _NoAnswerError(f"unit {unit} at {self.address} {what}")

    def _note_packet(self, is_sent: bool, data: bytes) -> bytes:
        self._got_bytes = not is_sent
        return data


def _blocks(settings: Modbus) -> dict[int, list[list[_Span]]]:
    """Return each unit's requests. None spans a gap, since reading an unknown register may clear it."""
    blocks: dict[int, list[list[_Span]]] = defaultdict(list)
    for key, field in sorted(settings.fields.items(), key=lambda item: item[1].place()):
        table, start = field.place()
        span = _Span(table, start, start + field.count, key)
        own = blocks[settings.unit_id if field.unit_id is None else field.unit_id]
        follows = own and own[-1][0].table == table and start <= max(one.end for one in own[-1])
        if follows and span.end - own[-1][0].start <= _MOST_REGISTERS:
            own[-1].append(span)
        else:
            own.append([span])
    return blocks

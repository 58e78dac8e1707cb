"""A session with an OPC UA server. It can read values and look up their units, and nothing else."""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import numpy as np
from asyncua import ua
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.status_codes import StatusCodes
from asyncua.ua.uaerrors import UaStatusCodeError

from motorwatch_core import limits
from motorwatch_core.errors import MotorwatchError
from motorwatch_edge.inputs.opcua_login import CarefulClient, advice_for
from motorwatch_models.signal import Array

if TYPE_CHECKING:
    from motorwatch_edge.inputs.opcua import OpcUa

_CLOSE_S = 1.0  # A PLC has few sessions, so ours is handed back, but not waited for if the PLC hangs.
_NODES_A_REQUEST = 100  # A server may announce that it takes fewer.
_STATE, _NAMESPACES = "i=2259", "i=2255"
_OPERATION_LIMITS = ("i=11705", "i=11712")  # Of a read, and of a look-up of paths.
_NUMBERS = range(ua.VariantType.SByte.value, ua.VariantType.Double.value + 1)

Value = float | Array | str  # A text says why there is none.


@asynccontextmanager
async def opened(settings: "OpcUa", folder: Path) -> AsyncIterator["Session"]:
    """Log in, and turn whatever fails from then on into a sentence."""
    client, at = CarefulClient(settings, folder), f"The server at {settings.url}"
    try:
        await client.choose_security()
        await client.connect()
        session = Session(client)
        await session.learn_limits()
        yield session
    except MotorwatchError:
        raise
    except TimeoutError:
        raise MotorwatchError(f"{at} gives no answer within {settings.timeout_s:g} s.") from None
    except UaStatusCodeError as error:
        name = ua.StatusCode(error.code).name
        raise MotorwatchError(f"{at} refuses with {name}. {advice_for(name, folder)}".strip()) from None
    except (ConnectionRefusedError, ConnectionResetError, BrokenPipeError):
        raise MotorwatchError(f"{at} takes no connection. It may be off, or on another port.") from None
    except ConnectionError:
        hint = advice_for("BadCertificate", folder) if client.is_being_secured else ""
        raise MotorwatchError(
            f"{at} has closed the connection, or speaks no OPC UA. {hint}".strip()
        ) from None
    except OSError as error:
        raise MotorwatchError(f"{at} cannot be reached: {error.strerror or error}.") from None
    except Exception as error:  # The library's decoder fails in many ways.
        raise MotorwatchError(f"{at} gives an answer that cannot be read ({error!r:.200}).") from None
    finally:
        leaving = asyncio.create_task(client.disconnect())
        try:
            await asyncio.wait([leaving], timeout=_CLOSE_S)
        finally:
            client.disconnect_socket()
        await leaving


class Session:
    def __init__(self, client: CarefulClient) -> None:
        self._client, self._at_once = client, _NODES_A_REQUEST
        self._namespaces: list[str] = []

    async def learn_limits(self) -> None:
        *most, self._namespaces = map(_if_good, await self._read_ids([*_OPERATION_LIMITS, _NAMESPACES], 1))
        self._at_once = min([_NODES_A_REQUEST, *filter(None, most)])

    async def read(self, ids: Mapping[str, str]) -> dict[str, Value]:
        """Read each variable from its device. Raise if the server is not running as it was."""
        known = {key: found for key, id in ids.items() if (found := self._with_index(id))}
        *answers, state, namespaces = await self._read_ids([*known.values(), _STATE, _NAMESPACES])
        if number := _if_good(state):
            raise MotorwatchError(f"The server says that it is not running: {ua.ServerState(number).name}.")
        if _if_good(namespaces) != self._namespaces:  # An index may now stand for another variable.
            raise MotorwatchError("The server's namespaces have changed.")
        values = dict(zip(known, map(_value, answers), strict=True))
        return {key: values.get(key, "the server has no such namespace") for key in ids}

    async def units(self, ids: Mapping[str, str]) -> dict[str, str | None]:
        """Return each variable's engineering unit. It is empty if there is none, and None if it is unread."""
        path = ua.RelativePath.from_string(".0:EngineeringUnits")
        paths = [ua.BrowsePath(ua.NodeId.from_string(self._with_index(id)), path) for id in ids.values()]
        found: list[ua.BrowsePathResult] = []
        try:
            for at in range(0, len(paths), self._at_once):
                part = paths[at : at + self._at_once]
                found += await self._client.uaclient.translate_browsepaths_to_nodeids(part)
        except ua.uaerrors.BadServiceUnsupported:
            return dict.fromkeys(ids, "")
        targets = {key: one.Targets[0].TargetId for key, one in zip(ids, found, strict=True) if one.Targets}
        answers = dict(zip(targets, await self._read(list(targets.values()), self._at_once), strict=True))
        return {key: _unit(answers[key]) if key in answers else "" for key in ids}

    def _with_index(self, id: str) -> str:
        """Return a node id with its namespace's present index, or nothing if the server has no such one."""
        if not (named := re.match("nsu=([^;]+);(.*)", id)):
            return id
        uris = self._namespaces or []
        uri = named[1] if named[1] in uris else unquote(named[1])
        return f"ns={uris.index(uri)};{named[2]}" if uri in uris else ""

    async def _read_ids(self, ids: Sequence[str], at_once: int = 0) -> list[ua.DataValue]:
        return await self._read([ua.NodeId.from_string(id) for id in ids], at_once or self._at_once)

    async def _read(self, ids: Sequence[ua.NodeId], at_once: int) -> list[ua.DataValue]:
        """An age of 0 asks the server for the device's present value, and not for one from its cache."""
        answers = []
        for at in range(0, len(ids), at_once):
            wanted = [ua.ReadValueId(id, AttributeIds.Value) for id in ids[at : at + at_once]]
            answers += await self._client.uaclient.read(ua.ReadParameters(MaxAge=0, NodesToRead=wanted))
        return answers


def _if_good(answer: ua.DataValue) -> Any:
    return answer.Value.Value if answer.Value and (answer.StatusCode or ua.StatusCode()).is_good() else None


def _unit(answer: ua.DataValue) -> str | None:
    if answer.StatusCode and not answer.StatusCode.is_good():
        return None
    unit = _if_good(answer)
    return (unit.DisplayName.Text or "").strip() if isinstance(unit, ua.EUInformation) else ""


def _value(answer: ua.DataValue) -> Value:
    """A value that a person has forced is no measurement either."""
    code = (answer.StatusCode or ua.StatusCode()).value & 0xFFFF0000  # The rest are flags.
    status = ua.StatusCode(ua.UInt32(code))
    if not status.is_good() or status.value == StatusCodes.GoodLocalOverride:
        return f"the server says {status.name}"
    if not answer.Value or answer.Value.Value is None:
        return "the server has no value"
    kind, value = answer.Value.VariantType, answer.Value.Value
    if kind.value not in _NUMBERS:
        return f"its type is {kind.name}, which is no number"
    if not isinstance(value, list):  # By way of its shortest text, a Float is 21.3 and not 21.299999237.
        return float(str(np.float32(value)) if kind == ua.VariantType.Float else value)
    samples = np.array(value, np.float64)
    if samples.ndim != 1 or not 0 < len(samples) <= limits.MAX_WAVEFORM_SAMPLES:
        return f"a waveform is one row of 1 to {limits.MAX_WAVEFORM_SAMPLES} samples"
    return samples

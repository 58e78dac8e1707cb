"""Decides who may connect, and cuts off those who no longer may."""

import asyncio
from collections.abc import Callable, Sequence

from mqtt5 import ConnAckReasonCode, DisconnectReasonCode

from motorwatch_core.protocol.wire import ADMIN
from motorwatch_edge.broker import open_files, version_5
from motorwatch_edge.broker.dialect import Dialect, Login, LoginRefusedError
from motorwatch_edge.broker.listener import Connection
from motorwatch_edge.broker.rights import DeviceRights, Devices, NodeRights, Rights
from motorwatch_edge.broker.session import BrokerState, ClientSession
from motorwatch_edge.broker.version_311 import Version311
from motorwatch_edge.inputs.mqtt import packets
from motorwatch_edge.inputs.mqtt.device_login import DeviceLogin

# Sessions leave these free, so that a client can come back, or be told that it cannot.
_FILES_FOR_LOGINS = 32


class Admission:
    def __init__(
        self, broker: BrokerState, may_connect: Callable[[str, str], bool], devices: Devices
    ) -> None:
        self._broker, self._may_connect, self._devices = broker, may_connect, devices
        self._revocations = 0

    async def attend(self, connection: Connection, arrived: list[bytes]) -> None:
        first, *behind = arrived
        if first[0] >> 4 != packets.CONNECT:
            return
        is_version_5 = packets.body_of(first).startswith(version_5.PROTOCOL)
        dialect: Dialect = version_5.Version5() if is_version_5 else Version311()
        login = Login()
        try:
            login = dialect.read_login(first)
            rights = self._devices.rights_of(login.user, login.password) or await self._rights_of(login)
            self._check_room(login, rights)
        except LoginRefusedError as refusal:
            connection.transport.write(dialect.refuse(refusal.code))
            who = f"{repr(login.user) if login.user else 'a client':.80} at {connection.address}"
            self._broker.log.warn(refusal.code.name, f"Refused {who}: {refusal}")
        else:
            await ClientSession(self._broker, connection, dialect, login, rights).serve(behind)

    def revoke(self, username: str) -> None:
        """Cut off the clients of a node, or of `admin`."""
        self._revocations += 1
        for session in list(self._broker.sessions.values()):
            if session.rights.account == username:
                session.end(DisconnectReasonCode.ADMINISTRATIVE_ACTION)

    def admit(self, logins: Sequence[DeviceLogin]) -> None:
        self._devices = Devices(logins)
        for session in list(self._broker.sessions.values()):
            if not isinstance(session.rights, DeviceRights):
                continue
            if rights := self._devices.rights_of(session.login.user, session.login.password):
                session.change_rights(rights)
            else:
                session.forget_will()
                session.end(DisconnectReasonCode.ADMINISTRATIVE_ACTION)

    async def _rights_of(self, login: Login) -> Rights:
        revocations = self._revocations
        try:
            is_known = await asyncio.to_thread(self._may_connect, login.user, login.password)
        except Exception as error:  # The store may fail in any way, and each client would log that anew.
            cause = str(error).partition("\n")[0]
            code = ConnAckReasonCode.SERVER_UNAVAILABLE
            raise LoginRefusedError(code, f"its password cannot be checked ({cause})") from None
        if not is_known:
            raise LoginRefusedError(ConnAckReasonCode.NOT_AUTHORIZED, "wrong user name or password")
        if revocations != self._revocations:  # This very password may have been revoked meanwhile.
            return await self._rights_of(login)
        return Rights() if login.user == ADMIN else NodeRights(login.user)

    def _check_room(self, login: Login, rights: Rights) -> None:
        sessions = self._broker.sessions
        is_back = (rights.account, login.client_id) in sessions
        if len(sessions) >= open_files.for_clients() - _FILES_FOR_LOGINS and not is_back:
            raise LoginRefusedError(
                ConnAckReasonCode.SERVER_BUSY,
                f"{len(sessions)} clients are all that a limit of {open_files.limit()} open files leaves "
                "room for. Raise the hard limit (ulimit -Hn, or LimitNOFILE for systemd), or add an edge.",
            )

"""The servers of pymodbus and asyncua, as a gateway and a PLC on loopback."""

import itertools

from asyncua import Server, ua
from asyncua.crypto import cert_gen
from asyncua.crypto.permission_rules import User, UserRole
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice
from tests.running import free_port

HOLE, UNREACHED = 50, 9  # No unit has this address, and the gateway cannot reach this unit.
PLANT, PASSWORD = "urn:plant", "open-sesame"
Policy = ua.SecurityPolicyType
SECURE = [Policy.NoSecurity, Policy.Basic256Sha256_Sign, Policy.Basic256Sha256_SignAndEncrypt]
_NUMBERS = itertools.count()


class Gateway:
    """Units 1, 2 and 9 are behind it. An input register holds 1,000 more than its address."""

    def __init__(self, loop):
        self.port, self._loop = free_port(), loop
        self.holding, self.requests = {1: {0: 1468, 1: 190}, 2: {0: 985, 1: 42}}, []

    def __enter__(self):
        self._loop.run(self._start())
        return self

    def __exit__(self, *_):
        self._loop.run(self._server.shutdown())

    async def _start(self):
        units = [self._unit(unit) for unit in (1, 2, UNREACHED)]
        self._server = ModbusTcpServer(units, address=("127.0.0.1", self.port), ignore_missing_devices=True)
        await self._server.serve_forever(background=True)

    def _unit(self, unit):
        async def answer(function, first, address, count, registers, _):
            self.requests.append((unit, address, count))
            for at in range(address, address + count):
                registers[at - first] = self.holding.get(unit, {}).get(at, 0) if function == 3 else 1000 + at
            return ExcCodes.GATEWAY_NO_RESPONSE if unit == UNREACHED else None

        spans = (0, HOLE), (HOLE + 1, 400)
        data = [SimData(start, count, datatype=DataType.REGISTERS) for start, count in spans]
        return SimDevice(unit, data, action=answer)


class Plc:
    """Loading a server takes a second, so the tests share one, and each has variables of its own."""

    def __init__(self, loop):
        self.loop, self.port, self.server = loop, free_port(), Server(user_manager=self)
        self.server.set_endpoint(f"opc.tcp://127.0.0.1:{self.port}")
        self.server.set_security_policy(SECURE)
        self.server.disable_clock()  # A stop would wait up to a second for it.
        loop.run(self._start())

    async def _start(self):
        await self.server.init()
        key, uri = cert_gen.generate_private_key(), self.server.get_application_uri()
        names, uses = [x509.UniformResourceIdentifier(uri)], [x509.ExtendedKeyUsageOID.SERVER_AUTH]
        own = cert_gen.generate_self_signed_app_certificate(key, "PLC", {}, names, uses)
        await self.server.load_certificate(own.public_bytes(Encoding.DER))
        await self.server.load_private_key(cert_gen.dump_private_key_as_pem(key), format="pem")
        self.index = await self.server.register_namespace(PLANT)
        await self.server.start()

    def close(self):
        self.loop.run(self.server.stop())

    def get_user(self, _, username=None, password=None, certificate=None):
        return User(role=UserRole.Admin) if not username or password == PASSWORD else None

    def add(self, value, kind=ua.VariantType.Double, unit=None, **quality):
        """Return the id of a new variable."""
        id = ua.NodeId(f"Tag;{next(_NUMBERS)}", self.index)
        node = self.loop.run(self.server.nodes.objects.add_variable(id, "Tag", ua.Variant(value, kind)))
        if unit:
            information = ua.EUInformation(DisplayName=ua.LocalizedText(unit))
            self.loop.run(
                node.add_property(ua.NodeId(f"{id}", self.index), "0:EngineeringUnits", information)
            )
        self.set(id.to_string(), value, kind, **quality)
        return id.to_string()

    def set(self, id, value, kind=ua.VariantType.Double, status="Good", stamp=None):
        data = ua.DataValue(ua.Variant(value, kind), ua.StatusCode(getattr(ua.StatusCodes, status)), stamp)
        self.server.set_attribute_value_callback(ua.NodeId.from_string(id), lambda *_: data)

"""Where another broker is, and what to tell a user when it cannot be used."""

import ssl
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote, urlsplit

from motorwatch_core.errors import MotorwatchError
from motorwatch_edge import trust

DEFAULT_PORT = 1883
_PORTS = {"mqtt": DEFAULT_PORT, "mqtts": 8883}


@dataclass(frozen=True)
class BrokerAddress:
    host: str
    port: int = DEFAULT_PORT
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: bool = False
    others: tuple[tuple[str, int], ...] = ()  # These further members of a cluster are tried in turn.
    ca_certificate: str = field(default="", repr=False)  # If it is given, only this authority is trusted.
    of_input: bool = False  # It is from an input's settings, and not from `--broker`.

    @classmethod
    def parse(cls, url: str) -> Self:
        try:
            parts = urlsplit(url if "://" in url else f"mqtt://{url}")
            members = [urlsplit(f"//{member}") for member in parts.netloc.rpartition("@")[2].split(",")]
            if parts.scheme in _PORTS and all(m.hostname for m in members) and not parts.path.strip("/"):
                first, *others = [(m.hostname or "", m.port or _PORTS[parts.scheme]) for m in members]
                user, password = [part and unquote(part) for part in (parts.username, parts.password)]
                return cls(*first, user, password, parts.scheme == "mqtts", tuple(others))
        except ValueError:
            pass
        raise MotorwatchError(
            "--broker takes mqtt://[user:password@]host:port, or mqtts://, with / # ? % percent-encoded."
        )

    @property
    def members(self) -> list[tuple[str, int]]:
        return [(self.host, self.port), *self.others]

    def tls_context(self) -> ssl.SSLContext | None:
        return ssl.create_default_context(cadata=self.ca_certificate or None) if self.tls else None

    def __str__(self) -> str:
        places = (f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in self.members)
        return f"{'mqtts' if self.tls else 'mqtt'}://{','.join(places)}"


def unreachable(address: BrokerAddress, cause: str) -> MotorwatchError:
    advice = trust.advice(cause, "Start it, or check --broker.")
    if address.of_input:
        advice = "Start it, or check its address" + (" and ca_certificate." if address.tls else ".")
    return MotorwatchError(f"Cannot reach the broker at {address} ({cause}). {advice}")


def unanswered(address: BrokerAddress) -> MotorwatchError:
    setting = "its address" if address.of_input else "--broker"
    return MotorwatchError(f"No MQTT broker answers at {address}. Check {setting}.")


def refused(address: BrokerAddress, what: str) -> MotorwatchError:
    if address.of_input:
        return MotorwatchError(f"The broker at {address} refused {what}. Give a login that it accepts.")
    return MotorwatchError(
        f"The broker at {address} refused {what}. Give a login that it accepts: "
        "--broker mqtt://user:password@host:port. The embedded broker takes admin and an admin token."
    )

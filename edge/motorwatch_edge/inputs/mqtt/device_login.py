"""The login with which an input's devices use this server's own broker."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class DeviceLogin:
    username: str
    password: str = field(repr=False)
    publishes: tuple[str, ...]  # These filters match the topics that the input reads.
    hears: tuple[str, ...] = ()  # Only what matches these is delivered, whatever a device subscribes to.

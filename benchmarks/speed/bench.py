"""What the rows of one run share: its size, its folders, and the system that is running."""

import getpass
import os
import re
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tests.services import DEPLOY, Mosquitto

Started = TypeVar("Started")


class Figure(NamedTuple):
    value: float
    unit: str
    note: str = ""


Figures = dict[str, Figure]  # By what follows the row's name; the row's own figure is "".


@dataclass
class Bench(ExitStack):
    work: Path
    scale: float
    _running: tuple[object, Any] = field(default=(None, None), init=False)

    def __post_init__(self) -> None:
        ExitStack.__init__(self)
        self.kept.mkdir(parents=True, exist_ok=True)
        self.motors = max(self.scaled(1000), 40)

    @property
    def kept(self) -> Path:
        """For results, and for stores that are slow to make."""
        return self.work / f"scale-{self.scale:g}"

    def scaled(self, full: int) -> int:
        return max(1, round(full * self.scale))

    def running(self, system: Callable[..., AbstractContextManager[Started]], *how: object) -> Started:
        """`system(self, *how)`. It is left running for the next row, until another one is asked for."""
        if self._running[0] != (system, how):
            self.clear()
            self._running = (system, how), self.enter_context(system(self, *how))
        return self._running[1]

    def clear(self) -> None:
        self._running = None, None
        self.close()
        os.sync()  # So that one system does not wait for another's writes.


def scratch(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory()))


def broker(stack: ExitStack, window: int | None = None) -> Mosquitto:
    """With the limits and the persistence of the stack's broker, but open to anyone on loopback."""
    mosquitto = Mosquitto(scratch(stack))
    (mosquitto.folder / "data").mkdir()
    settings = (DEPLOY / "mosquitto/mosquitto.conf").read_text()
    limits = re.findall(r"^(?:max_|set_tcp_|persistence|autosave_).*\n", settings, re.MULTILINE)
    if window:
        limits.append(f"max_inflight_messages {window}\n")
    with (mosquitto.folder / "mosquitto.conf").open("a") as file:
        file.writelines([f"user {getpass.getuser()}\n", *limits])
    return stack.enter_context(mosquitto)

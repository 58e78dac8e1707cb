"""What every server needs of its process: a log, signals, threads, ports and a folder of its own."""

import errno
import gc
import logging
import signal
import socket
import ssl
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from motorwatch.server_options import LOOPBACK, ServerOptions
from motorwatch_core.errors import MotorwatchError
from motorwatch_edge.broker import open_files

# How long a thread waits for the interpreter while ingest keeps it busy. A request waits some twenty times,
# so Python's 5 ms would make it slow. Much less than this costs ingest its speed.
_SWITCH_S = 0.0005


class Process(ExitStack):
    """What is opened in it is closed at its end, the last first."""

    def __init__(self, options: ServerOptions) -> None:
        super().__init__()
        self.options = options
        self.stop = threading.Event()  # Set by SIGTERM and Ctrl-C.
        self.tls = _tls(options.tls_cert, options.tls_key)
        self.host = (
            LOOPBACK if options.host in ("", "0.0.0.0") else options.host
        )  # At which we reach ourselves.

    def claim_data(self) -> None:
        data = self.options.data
        lock = FileLock(data / "lock", blocking=False)
        try:
            data.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.enter_context(lock)
        except Timeout:
            raise MotorwatchError(
                f"Another Motorwatch is using {data}. Stop it, or give another --data."
            ) from None
        except OSError as error:
            raise MotorwatchError(
                f"Cannot write to {data} ({error.strerror}). Give another --data."
            ) from None

    def listen(self, port: int, option: str) -> socket.socket:
        host = self.options.host
        try:
            listener = socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            )
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                other = ", or use that broker with --broker" if option == "--mqtt-port" else ""
                raise MotorwatchError(f"Port {port} is taken. Choose another with {option}{other}.") from None
            raise MotorwatchError(
                f"Cannot listen on {host}:{port} ({error}). Check --host and {option}."
            ) from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Accepted connections inherit it.
        return self.enter_context(listener)

    def url(self, listener: socket.socket) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.tls else 'http'}://{host}:{listener.getsockname()[1]}"

    def run(self, work: Callable[[threading.Event], None]) -> None:
        """On a thread, until `stop`."""
        thread = threading.Thread(target=work, args=[self.stop])
        thread.start()
        self.callback(thread.join)
        self.callback(self.stop.set)


@contextmanager
def supervised(options: ServerOptions) -> Iterator[Process]:
    """A server that has lost a thread must end, for its supervisor to start it again."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    for name in ("motorwatch_edge", "motorwatch_cloud.upgrade"):
        logging.getLogger(name).setLevel(logging.INFO)
    sys.setswitchinterval(_SWITCH_S)
    open_files.raise_limit()
    gc.freeze()  # The imported modules, which would make each full collection stop every thread for long.
    process, crashed = Process(options), threading.Event()

    def end(crash: threading.ExceptHookArgs) -> None:
        threading.__excepthook__(crash)
        crashed.set()
        process.stop.set()

    threading.excepthook = end
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: process.stop.set())
    with process:
        yield process
    if crashed.is_set():
        raise MotorwatchError("Stopped after the error above. Nothing that was acknowledged is lost.")


def _tls(certificate: Path | None, key: Path | None) -> ssl.SSLContext | None:
    if certificate is None:
        if key:
            raise MotorwatchError("--tls-key needs --tls-cert.")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise MotorwatchError(
            f"--tls-cert and --tls-key take a PEM certificate and its key, without a passphrase ({error})."
        ) from None
    return context

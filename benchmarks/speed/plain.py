"""The peers in Python: a subscriber that does nothing, and the pipelines that one would write first."""

import json
import multiprocessing
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import ExitStack
from ctypes import c_longlong
from multiprocessing.synchronize import Event

import numpy as np
import sqlalchemy as sa
from benchmarks.speed.bench import Bench, broker, scratch
from benchmarks.speed.fleet import Fleet
from benchmarks.speed.publisher import Publisher
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from scipy import signal
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column
from tests.services import Postgres

from motorwatch_core.data.quantities import NODE_CHANNELS
from motorwatch_core.protocol.wire import PREFIX
from motorwatch_models.networks import WEIGHTS

Judge = Callable[[MQTTMessage], tuple[float, float]]  # A record's time and score.


class Base(DeclarativeBase):
    pass


class Record(Base):
    __tablename__ = "records"
    id: Mapped[int] = mapped_column(primary_key=True)
    topic: Mapped[str]
    time: Mapped[float]
    score: Mapped[float]
    payload: Mapped[bytes]


def judge_readings() -> Judge:
    """A low-pass over the motor's last readings, and the shipped network."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    network = onnxruntime.InferenceSession(WEIGHTS / "readings.onnx", options)
    *_, channels, length = network.get_inputs()[0].shape
    low_pass = signal.butter(4, 0.25, output="sos", fs=1)
    windows = defaultdict(lambda: deque(np.zeros((length, len(NODE_CHANNELS))), length))

    def judge(message: MQTTMessage) -> tuple[float, float]:
        reading, window = json.loads(message.payload), windows[message.topic]
        window.append([reading[name] for name in NODE_CHANNELS])
        smooth = signal.sosfiltfilt(low_pass, np.array(window), axis=0)
        scores = (smooth - smooth.mean(0)) / (smooth.std(0) + 1e-9)
        inputs = np.resize(scores.T, (1, channels, length)).astype(np.float32)
        return reading["time"], float(network.run(None, {"input": inputs})[0].max())

    return judge


def judge_waveforms() -> Judge:
    """One band's envelope spectrum, and the bearing network in PyTorch. Untrained, it is as fast."""
    import torch

    from motorwatch_models.training.architectures import IInceptionCbamIBiGru

    torch.set_num_threads(1)
    network = IInceptionCbamIBiGru(4).eval()
    band_pass = signal.butter(4, (0.15, 0.4), "bandpass", output="sos", fs=1)

    def judge(message: MQTTMessage) -> tuple[float, float]:
        line, _, samples = message.payload.partition(b"\n")
        header = json.loads(line)
        band = signal.sosfiltfilt(band_pass, np.frombuffer(samples, "<i2") * header["scale"])
        spectrum = np.abs(np.fft.rfft(np.abs(signal.hilbert(band))))[1:1025]
        with torch.inference_mode():
            logits = network(torch.tensor(spectrum.reshape(1, 32, 32), dtype=torch.float32))
        return header["time"], float(logits.max())

    return judge


class Plain(ExitStack):
    """A paho subscriber in a process of its own. With a judge, it commits a row for each message."""

    def __init__(self, bench: Bench, judge: Callable[[], Judge] | None = None, database: str = "") -> None:
        spawn = multiprocessing.get_context("spawn")
        self.fleet, self._count, ready = Fleet(bench.motors), spawn.RawValue(c_longlong), spawn.Event()
        super().__init__()
        with ExitStack() as stack:
            self._port, self._url = broker(stack).port, None
            if database == "postgresql":
                self._url = stack.enter_context(Postgres()).url.replace(":", "+psycopg:", 1)
            elif database:
                self._url = f"sqlite:///{scratch(stack)}/plain.db"
            process = spawn.Process(target=_run, args=(self._port, judge, self._url, self._count, ready))
            process.start()
            stack.callback(process.kill)
            assert ready.wait(120), "the subscriber did not start"
            self.pids = [process.pid]
            self.push(stack.pop_all())

    def publisher(self) -> Publisher:
        return Publisher(self._port)

    def stored(self) -> int:
        return self._count.value

    def settled(self) -> bool:
        return True

    def check(self) -> None:
        found = self.stored()
        if self._url:
            with sa.create_engine(self._url, poolclass=sa.NullPool).connect() as db:
                found = db.scalar(sa.func.count(Record.id))
        assert found == sum(self.fleet.seqs), f"{found:,} of {sum(self.fleet.seqs):,} records are there"


def _run(port: int, new_judge: Callable[[], Judge] | None, url: str, count: c_longlong, ready: Event) -> None:
    def idle(*_: object) -> None:
        count.value += 1

    def store(_client: Client, _data: object, message: MQTTMessage) -> None:
        time, score = judge(message)
        session.add(Record(topic=message.topic, time=time, score=score, payload=message.payload))
        session.commit()
        count.value += 1

    if new_judge:
        judge, session = new_judge(), Session(engine := sa.create_engine(url))
        if engine.name == "sqlite":
            session.execute(sa.text("PRAGMA journal_mode=WAL"))  # Its faster mode, and ours.
            session.commit()
        Base.metadata.create_all(engine)
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message = store if new_judge else idle
    client.on_subscribe = lambda *_: ready.set()
    client.connect("127.0.0.1", port)
    client.subscribe(f"{PREFIX}/#", 1)
    client.loop_forever()

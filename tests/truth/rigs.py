"""The real pipeline, store and REST API in one process, moved a tick at a time on clocks that stand between.

Only the broker is left out: messages go straight to the MQTT input.
"""

import io
import socket
import threading
from contextlib import ExitStack, closing, suppress
from functools import partial
from queue import SimpleQueue
from types import SimpleNamespace
from unittest.mock import patch

import httpx
import sqlalchemy as sa
from tests.running import TOKEN

from motorwatch_cloud import backup
from motorwatch_cloud.access.access import Access
from motorwatch_cloud.alerts import handling
from motorwatch_cloud.alerts.alerts import events
from motorwatch_cloud.api.app import create_app
from motorwatch_cloud.api.server import serving
from motorwatch_cloud.availability.lookout import Lookout
from motorwatch_cloud.intake.sink import StoreSink
from motorwatch_cloud.notifications.targets import queue
from motorwatch_cloud.server_date import ServerDate
from motorwatch_cloud.services import Services
from motorwatch_cloud.store.database import Database
from motorwatch_core.protocol.wire import PREFIX
from motorwatch_edge.inputs.dating.clocks import Clocks
from motorwatch_edge.inputs.feed import Host
from motorwatch_edge.inputs.inbox import Inbox
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.mqtt.input import MqttInput
from motorwatch_edge.inputs.running import RunningInputs
from motorwatch_edge.pipeline import intake
from motorwatch_edge.pipeline.monitors import Monitors
from motorwatch_edge.pipeline.roll_call import RollCall
from motorwatch_edge.pipeline.watch import Watch
from motorwatch_edge.uplink import courier
from motorwatch_edge.uplink.cloud_client import CloudClient, CloudError
from motorwatch_edge.uplink.mirror import Mirror
from motorwatch_edge.uplink.relayed_posts import RelayedPosts

START = 1_800_000_000.0
_STUCK_S = 60  # A pipeline that takes this long over one tick is retrying something for ever.


class Clock:
    now = START
    ahead_s = 0  # The server's date is wrong by this much.

    def date(self):
        return self.now + self.ahead_s

    def monotonic(self):
        return self.now - START


class PowerCutError(Exception):
    pass


class _PacedInbox(Inbox):
    """It lets the pipeline take one batch at a time, and says when that is back for the next."""

    def __init__(self, clock):
        super().__init__(clock.date)
        self.orders, self.idle, self._monotonic = SimpleQueue(), SimpleQueue(), clock.monotonic

    def take(self, wait_s=None):
        if not self.closed:
            self.idle.put(None)
            if self.orders.get() == "crash":
                raise PowerCutError
        taken = super().take(0).items()
        return {source: [one._replace(uptime_s=self._monotonic()) for one in own] for source, own in taken}


class Pipeline:
    def __init__(self, sink, clock, folder):
        self._inbox = _PacedInbox(clock)
        no_broker = SimpleNamespace(settle=lambda *_: None)
        self._mqtt = MqttInput(self._inbox, no_broker, clocks=Clocks(folder / "clocks.json"))
        with patch.object(intake, "Watch", partial(Watch, steady=clock.monotonic)):
            roll_call = RollCall(monotonic=clock.monotonic)
            self._intake = intake.Intake(self._inbox, sink, Monitors(), clock.date, roll_call=roll_call)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        self._inbox.idle.get(timeout=_STUCK_S)

    def tick(self, published=()):
        """Have it judge and commit these messages, or look at the settings if there are none."""
        messages = [Message(f"{PREFIX}/{topic}", payload) for topic, payload in published]
        if messages:
            self._mqtt.receive(messages, lambda: None)
        self._inbox.orders.put("go on")
        if error := self._inbox.idle.get(timeout=_STUCK_S):
            raise error

    def end(self, crash):
        if not crash:
            self._inbox.close()
        self._inbox.orders.put("crash" if crash else "go on")
        self._thread.join(_STUCK_S)

    def _run(self):
        try:
            with suppress(PowerCutError):
                self._intake.run()
        except Exception as error:
            self._inbox.idle.put(error)


class Replica:
    """This is one server's API and upkeep. It sends no notifications, so they stay in the queue."""

    def __init__(self, stack, url, clock, for_edges=False):
        self.database, self._clock = stack.enter_context(closing(Database(url))), clock
        access = Access(self.database, TOKEN)
        self._services = Services(self.database, access, clock=clock.date, for_edges=for_edges)
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        stack.enter_context(serving(create_app(self._services), listener))
        headers = {"Authorization": f"Bearer {TOKEN}"}
        client = httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=60, verify=False)
        self.api = stack.enter_context(client)
        self.start_upkeep()

    def start_upkeep(self):
        self._lookout = Lookout(self._services, self._clock.monotonic)
        self._date = ServerDate(self.database, self._clock.date, self._clock.monotonic)

    def keep_up(self):
        handling.expire_shelves(self.database, self._date.look())
        self._lookout.look()


class Serve(ExitStack):
    """This is `motorwatch serve`."""

    has_link = False

    def __init__(self, folder, url, choose):
        """`choose` picks one of several replicas."""
        super().__init__()
        self.clock, self._folder, self._choose = Clock(), folder, choose
        self._replicas = [Replica(self, url, self.clock, self.has_link) for _ in range(1 + self.has_link)]
        self.ask("POST", "/notifications", {"name": "never-called", "url": self._replicas[0].url})
        self.start()
        self.callback(lambda: self.stop(crash=True))

    def start(self):
        self._pipeline = Pipeline(self._open_sink(), self.clock, self._folder)

    def stop(self, crash):
        self._pipeline.end(crash)
        self._replicas[0].start_upkeep()

    def tick(self, published=()):
        self._pipeline.tick(published)

    def settle(self):
        """Do what a server does within a second or two of anything."""
        self._pipeline.tick()
        self._replicas[0].keep_up()

    def ask(self, method, path, body=None):
        answer = self._choose(self._replicas).api.request(method, path, json=body)
        assert answer.is_success, f"{method} {path} {body}: {answer.text}"
        return answer.json() if answer.content else None

    def history(self, after):
        """Return the events after one, each with whether it is in the queue of notifications."""
        queued = sa.exists().where(queue.c.event == events.c.id).label("notified")
        with self._replicas[0].database.read() as db:
            return db.execute(sa.select(events, queued).where(events.c.id > after).order_by("id")).all()

    def back_up(self):
        backup.back_up(self._replicas[0].database, file := io.BytesIO())
        return file.getvalue()

    def restore(self, saved):
        backup.restore(self._choose(self._replicas).database, io.BytesIO(saved), replace=True)

    def _open_sink(self):
        return StoreSink(self._replicas[0].database, self.clock.date)


class _Link:
    """This is a `CloudClient` that reaches any of the replicas, or none."""

    url = "the cloud"

    def __init__(self, clients, choose):
        self._clients, self._choose = clients, choose
        self.is_cut, self.answers_to_lose = False, 0

    def deliver(self, delivery):
        answer = self._reach().deliver(delivery)
        if delivery.batches and self.answers_to_lose:
            self.answers_to_lose -= 1
            raise CloudError("the answer was lost")
        return answer

    def __getattr__(self, request):
        return lambda *arguments: getattr(self._reach(), request)(*arguments)

    def _reach(self):
        if self.is_cut:
            raise CloudError("the link is cut")
        return self._choose(self._clients)


class EdgeAndCloud(Serve):
    """This is `motorwatch edge`, and two of `motorwatch cloud` on one database. Only the edge restarts."""

    has_link = True
    link = None
    # While time passes, the edge delivers only this often, and the cloud looks for it only this long.
    _VISIT_S = 600

    def stop(self, crash):
        self._pipeline.end(crash)
        self._mirror.close()

    def tick(self, published=()):
        self._pipeline.tick(published)
        if self.link.is_cut:
            for replica in self._replicas if self.clock.now - self._reached_at <= self._VISIT_S else ():
                replica.keep_up()
        elif self.clock.now - self._reached_at >= self._VISIT_S:
            self._visit()

    def settle(self):
        with suppress(CloudError):
            self._mirror.refresh()
        self._pipeline.tick()
        self._visit()
        while self._mirror.waiting and not self.link.is_cut:
            self._visit()
        assert not self._mirror.set_aside, "the cloud refused a batch"
        for replica in self._replicas:
            replica.keep_up()

    def _visit(self):
        """Run the courier's loop once."""
        self._reached_at, rounds = (
            self._reached_at if self.link.is_cut else self.clock.now,
            iter([False, True]),
        )
        with patch.multiple(courier, PERIOD_S=0, time=self.clock):
            self._courier.run(SimpleNamespace(is_set=lambda: next(rounds), wait=lambda _: None))

    def _open_sink(self):
        if not self.link:
            clients = [self.enter_context(closing(CloudClient(one.url, TOKEN))) for one in self._replicas]
            self.link, self._reached_at = _Link(clients, self._choose), self.clock.now
        self._mirror = Mirror(self._folder, self.link, threading.Event())
        with suppress(CloudError):
            self._mirror.refresh()
        no_inputs = RunningInputs(Host(Inbox()))
        no_posts = RelayedPosts(self.link, lambda _: None, lambda: None)
        self._courier = courier.Courier(
            self._mirror,
            self.link,
            self._folder,
            lambda: None,
            lambda: None,
            lambda *_: None,
            no_inputs,
            no_posts,
        )
        return self._mirror

"""Runs a pipeline's roll call and two servers' lookouts on one store, under a test's clocks."""

import pytest

from motorwatch_cloud.availability.lookout import Lookout
from motorwatch_core.data.columns import in_columns
from motorwatch_core.data.measurement import Reading, Status
from motorwatch_core.protocol.batch import Batch, NodeReport
from motorwatch_edge.pipeline.roll_call import RollCall

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
_STEP_S = 20  # A longer step would be taken for a stall.


class Hearing:
    def __init__(self, services, sink, clock):
        self._services, self._sink, self._clock = services, sink, clock
        self.monotonic, self.deaf, self.lost_inputs = 0.0, False, set()
        self.commit = lambda reports: reports and sink.commit(Batch(reports))
        self.restart()

    def restart(self):
        self._roll = RollCall(lambda: self.deaf, lambda: self.monotonic, lambda: self.lost_inputs)
        self._roll.recover(self._sink.presences())
        self._lookouts = [Lookout(self._services, lambda: self.monotonic) for _ in range(2)]
        self.take([])

    def take(self, reports):
        reports = reports + self._roll.call(reports)
        settings = self._sink.settings("")
        for report in reports:
            report.place(*(getattr(settings.placement(report.node), name) for name in ("motor", "point")))
        self.commit(reports)
        for lookout in self._lookouts:
            lookout.look()

    def wait(self, seconds):
        while seconds > 0:
            self._pass(min(seconds, _STEP_S))
            seconds -= _STEP_S
            self.take([])

    def hear(self, nodes, mute=(), failed=None, late_s=0, input="", **values):
        """The `mute` send only their status."""
        now, status = self._clock.now, None if failed is None else Status(failed_sensors=list(failed))
        sent = {n: [Reading(n, now - late_s, values or {"vibration": 1})] * (n not in mute) for n in nodes}
        self.take(
            [NodeReport(n, "", "", in_columns(own), status, now, input=input) for n, own in sent.items()]
        )

    def run(self, seconds, nodes, every_s=10, **how):
        for _ in range(seconds // every_s):
            self.wait(every_s)
            self.hear(nodes, **how)

    def wills(self, nodes):
        self.take([NodeReport(node, "", "", gone_at=self._clock.now) for node in nodes])

    def kill(self, *nodes):
        """They are heard once, and leave a will that runs out."""
        self.hear(nodes)
        self.wills(nodes)
        self.wait(20)

    def _pass(self, seconds):
        self.monotonic += seconds
        self._clock.now += seconds


def alerts(api, **query):
    """Return each alert's subject and state, the newest first."""
    return [(one["subject"], one["state"]) for one in api.get("/alerts", params=query).json()["items"]]

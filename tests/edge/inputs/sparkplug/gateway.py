"""An edge node whose payloads are pysparkplug's. Properties and templates are only in its schema."""

import itertools
import time

import pysparkplug as spb
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from pysparkplug import DataType
from pysparkplug._protobuf import Payload
from tests.running import eventually


def metric(
    name, value, datatype=DataType.FLOAT, alias=None, at=None, unit=None, quality=None, historical=False
):
    """With a number for a name, it is one of a data message, which has only its alias."""
    name, alias = (None, name) if isinstance(name, int) else (name, alias)
    own = spb.Metric(
        at and round(1000 * at), name, datatype, value=value, alias=alias, is_historical=historical
    )
    encoded = own.to_pb(include_dtype=name is not None)
    if unit:
        encoded.properties.keys.append("engUnit")
        encoded.properties.values.add(type=DataType.STRING, string_value=unit)
    if quality is not None:
        encoded.properties.keys.append("Quality")
        encoded.properties.values.add(type=DataType.INT32, int_value=quality)
    return encoded


def template(name, *members, of=None, alias=None):
    """Without `of` it is a definition."""
    body = Payload.Template(metrics=members, template_ref=of, is_definition=of is None)
    return Payload.Metric(name=name, alias=alias, datatype=DataType.TEMPLATE, template_value=body)


class Gateway:
    def __init__(self, send, name="gw", clock=time.time):
        self.send, self.name, self.clock, self.bd_seq = send, name, clock, 0
        self.seq = itertools.count()

    def birth(self, *metrics, takes_rebirth=True, at=None):
        self.seq = itertools.count()
        own = [metric("bdSeq", self.bd_seq, DataType.INT64)]
        own += [metric("Node Control/Rebirth", False, DataType.BOOLEAN)] * takes_rebirth
        self.say("NBIRTH", "", *own, *metrics, at=at)

    def say(self, kind, device, *metrics, at=None):
        payload = Payload(
            timestamp=round(1000 * (at or self.clock())), seq=next(self.seq) % 256, metrics=metrics
        )
        self.send(f"spBv1.0/plant/{kind}/{self.name}/{device}".rstrip("/"), payload.SerializeToString())

    def will(self):
        number = spb.Metric(None, "bdSeq", DataType.INT64, value=self.bd_seq)
        return f"spBv1.0/plant/NDEATH/{self.name}", spb.NDeath(None, number).encode()


class Connected(Gateway):
    """It is on a broker, and notes all that it is sent."""

    def __init__(self, port, name="gw", login=(None, None), qos=0):
        super().__init__(self._publish, name)
        self.heard, self._qos, subscribed = [], qos, []
        topics = f"spBv1.0/plant/NCMD/{name}", "spBv1.0/STATE/watch"
        self.client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        self.client.username_pw_set(*login)
        self.client.will_set(*self.will(), qos=1)
        self.client.on_connect = lambda *_: self.client.subscribe([(one, 1) for one in topics])
        self.client.on_subscribe = lambda *_: subscribed.append(True)
        self.client.on_message = lambda *call: self.heard.append(call[2])
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        eventually(lambda: subscribed)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """It goes without a word, so that the broker sends its will."""
        connection = self.client.socket()
        self.client.loop_stop()
        if connection:
            connection.close()

    def _publish(self, topic, payload):
        self.client.publish(topic, payload, self._qos).wait_for_publish(30)

"""Shows what a mapping makes of a message, by the way that the page takes."""

import json

from motorwatch_edge.inputs.kinds import KINDS

TOPIC = "plant/pump-1/data"


def mapping(fields=None, **settings):
    usual = {} if "preset" in settings else {"topic": "plant/+/data", "node": "{1}", "fields": fields}
    return KINDS["mqtt"].model_validate({"kind": "mqtt", **usual, **settings})


def encoded(payload):
    return payload if isinstance(payload, bytes) else json.dumps(payload).encode()


def preview(payload, fields=None, on=TOPIC, **settings):
    return mapping(fields, **settings).preview(on, encoded(payload))


def decoded(*message, **settings):
    shown = preview(*message, **settings)
    assert shown.errors == []
    return shown.decoded


def values(*message, **settings):
    (reading,) = decoded(*message, **settings)
    return reading.values


def error(*message, **settings):
    """The one error of a message of which no value is kept."""
    shown = preview(*message, **settings)
    assert not any(one.values or one.waveform for one in shown.decoded)
    (text,) = shown.errors
    return text

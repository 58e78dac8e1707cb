import json
import re

import jinja2

from motorwatch_edge.inputs.mqtt.home_assistant import discovery


def test_each_entity_picks_its_value_from_the_nodes_own_topics():
    replies = discovery("Pumpe ü.1", "Pump")
    assert all(
        reply.retain and re.fullmatch(r"homeassistant(/[\w-]+){3}/config", reply.topic, re.A)
        for reply in replies
    )
    entities = {reply.topic.split("/")[3]: json.loads(reply.payload) for reply in replies}

    def value(entity, payload):
        return jinja2.Template(entity["value_template"]).render(value_json=payload)

    assert entities["speed"]["state_topic"] == "motorwatch/v1/Pumpe ü.1/readings"
    assert (
        value(entities["speed"], {"speed": 1470}) == value(entities["speed"], [{}, {"speed": 1470}]) == "1470"
    )
    findings = {"state": "fault", "findings": [{"fault": "unbalance"}]}
    assert [value(entities[name], findings) for name in ("state", "fault", "problem")] == [
        "fault",
        "unbalance",
        "ON",
    ]
    assert value(entities["problem"], {"findings": []}) == "OFF"
    status = entities["state"]["availability"][0]
    assert value(status, {"online": False}) == "offline"
    assert value(status, {"boot": 1}) == "online"

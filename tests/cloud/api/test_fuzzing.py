"""Schemathesis against the running API. It takes the routes from the API's own description."""

import random

import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode
from tests.cloud.plant import HOUR, NOW, alarm, burst, store
from tests.running import TOKEN, bearer

from motorwatch_core.data.measurement import Reading

ENDLESS = "/api/v1/events"
NO_PIPELINE = "No edge has connected yet"  # Posted measurements rightly get a 503 from a bare API.


def fuzz(api, sink, hook, examples, start=0):
    """Returns the count of requests, and those that got a 5xx."""
    readings = [Reading("1", NOW - 300 * step, {"vibration": step, "speed": 1470}) for step in range(24)]
    store(sink, *readings, burst(NOW - HOUR), burst(NOW, 89.6), motor="1")
    alarm(sink, "1", "bearing_ball", channel="vibration", point="drive_end", lines_hz=(89.6,))
    schema = schemathesis.openapi.from_dict(api.get(api.base_url.join("/openapi.json")).json())
    operations = [found.ok() for found in schema.get_all_operations() if found.ok().path != ENDLESS]
    operations.sort(key=lambda operation: operation.method == "delete" or "retire" in operation.path)
    sent, failed, dice = [], {}, random.Random(start)

    def send(case):
        if isinstance(case.body, dict) and "url" in case.body:
            case.body["url"] = hook.url  # Motorwatch must call no address that was made up.
        if case.path_parameters and dice.random() < 0.7:
            case.path_parameters = dict.fromkeys(case.path_parameters, "1")  # Its motor, node and alert.
        answer = case.call(base_url=str(api.base_url.join("/")), headers=bearer(TOKEN), timeout=120)
        sent.append(answer.status_code)
        if answer.status_code >= 500 and NO_PIPELINE not in answer.text:
            failed[case.operation.label] = case.query, case.path_parameters, case.body

    how = settings(
        max_examples=examples,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    for operation in operations:
        cases = operation.as_strategy(GenerationMode.POSITIVE) | operation.as_strategy(
            GenerationMode.NEGATIVE
        )
        seed(start)(how(given(cases)(lambda case: send(case))))()
    return len(sent), failed


def test_no_generated_request_gets_a_server_error(api, sink, hook, database_url):
    count, failed = fuzz(api, sink, hook, examples=2, start=int(database_url.startswith("sqlite")))
    assert failed == {}
    assert count > 100

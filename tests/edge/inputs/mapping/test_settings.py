import re

import pytest
from pydantic import ValidationError
from tests.edge.inputs.mapping.previewing import decoded, mapping

T = {"temperature": "t"}


@pytest.mark.parametrize(
    ("fields", "settings", "problem"),
    [
        ({}, {}, "at least 1 item"),
        ({f"f{at}": "a" for at in range(65)}, {}, "at most 64 items"),
        (T, {"topic": "a/#/b"}, "one whole level"),
        (T, {"topic": "tele/{1}/SENSOR"}, "topic: write +"),
        (T, {"topic": "motorwatch/v1/+/readings"}, "own nodes"),
        (T, {"node": "{2}"}, "node: {2} names no wildcard"),
        (T, {"node": "{1"}, "node: the braces"),
        (T, {"node": "a/b"}, "node: an id is"),
        (T, {"timezone": "Mars/Olympus"}, "timezone: give a zone such as"),
        (T, {"timezone": "../../etc"}, "give a zone such as"),
        (T, {"when": "a = 1"}, "when: the path"),
        (T, {"tags": {"a": "speed"}}, "tags: they need"),
        ({"{Tag}": "v"}, {"tags": {"a": "speed", "A": "current"}}, "tags.A: it is listed twice"),
        ({"{Tag}": "v"}, {"tags": {"a": {"field": "speed", "unit": "°F"}}}, "tags.a: 'speed' cannot be"),
        ({"temperature": {"path": "t", "unit": "bar"}}, {}, "fields.temperature: 'temperature' cannot be"),
        ({"temperature": {"path": "t", "scale": 0}}, {}, "must not be 0"),
        ({"temperature": {"path": "t", "units": "°F"}}, {}, "Extra inputs"),
        ({"temperature": {"path": "t", "rate": 100}}, {}, "a waveform is named for one of"),
        ({"vibration": {"path": "a", "rate": 0}}, {}, "needs a `rate` above 0"),
        ({"vibration": {"path": "a", "rate": 100, "unit": "°F"}}, {}, "cannot be in '°F'"),
        ({"*": {"path": "@", "scale": 0.1}}, {}, "fields.*: it takes only a path"),
        (None, {"preset": "shelly"}, "is none of tasmota"),
    ],
)
def test_a_wrong_setting_is_refused_by_its_name(fields, settings, problem):
    with pytest.raises(ValidationError, match=re.escape(problem)):
        mapping(fields, **settings)


@pytest.mark.parametrize(
    ("path", "problem"),
    [
        ("", "is not JMESPath"),
        ("$.a.b", "is not JMESPath"),
        ("DS18B20-1.Temperature", "double quotes"),
        ("mean(a)", "no function"),
        ("avg(a, b)", "wrong number of arguments"),
        ("a[::0]", "step of 0"),
        ("a" * 501, "at most 500 characters"),
        (".".join("a" * 30), "more than 24 levels"),
        ("!" * 499 + "a", "more than 24 levels"),
        ("[" * 240 + "a" + "]" * 240, "more than 24 levels"),
        ("[@, @][]" + " | [@, @][]" * 4, "copies"),
        ("{a: @, b: @}" + ".{a: @, b: @}" * 4, "copies"),
        ("to_string([" * 4 + "@" + "])" * 4, "copies"),
        ("map(&[@, @, @], map(&[@, @, @], a))", "copies"),
        ("a[?to_string([@, @, @])]", "copies"),
        ("join(to_string(@), a)", "separator"),
    ],
    ids=lambda text: text[:24],
)
def test_a_path_that_is_wrong_deep_or_explosive_is_refused(path, problem):
    with pytest.raises(ValidationError, match=problem):
        mapping({"current": path})


def test_a_preview_needs_no_topic():
    assert decoded({"t": 60}, T, on="")[0].node == "example"

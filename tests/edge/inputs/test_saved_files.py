"""The files that inputs keep in the data folder open in every later version."""

from pathlib import Path

from motorwatch_edge.inputs.mqtt.sessions import Sessions
from motorwatch_edge.inputs.sparkplug.births import BirthFile, Source

FIFTH = Path(__file__).parents[2] / "fixtures" / "fifth"


def test_the_subscriptions_of_format_1_are_known():
    assert "spBv1.0/+/DDATA/+/+" in Sessions(FIFTH / "sessions.json").filters("motorwatchb4b902d83386")


def test_the_births_of_format_1_name_their_aliases():
    saved = BirthFile(FIFTH / "births.json", "mqtt://127.0.0.1:20003 spBv1.0/+/+/+").saved
    birth = saved[Source("plant", "gw", "fan")]
    assert birth.names == {1: "Vibration"}
    assert birth.metrics["Vibration"].unit == "in/s"

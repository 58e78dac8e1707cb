from pathlib import Path

import pytest

from motorwatch_models.files import Hints, Source
from motorwatch_models.files.recording_groups import together


def capture(channel, time=None, rpm=None, unit_id="m"):
    return Source("f", Path("f"), Hints(rpm=rpm), unit_id=unit_id, time=time), channel


@pytest.mark.parametrize(
    ("captures", "sets"),
    [
        ([("v",), ("v",), ("a",), ("a",)], [[0, 2], [1, 3]]),
        ([("v",), ("v",), ("a",)], [[0, 2], [1, 2]]),
        ([("v", None, None, None), ("v", None, None, None), ("a", None, None, None)], []),
        ([("v", None, 1797), ("a", None, 1772)], []),
        ([("v", 0, 1468.2), ("a", 5, 1469.1)], [[0, 1]]),
        ([("v", 0, 900), ("v", 0, 1500), ("a", 0, 1500), ("a", 0, 900)], [[0, 3], [1, 2]]),
        ([("v", 0), ("v", 9000), ("a", 9005)], [[1, 2]]),
    ],
)
def test_only_recordings_of_one_motor_speed_and_moment_go_together(captures, sets):
    assert together([capture(*one) for one in captures], "va") == sets

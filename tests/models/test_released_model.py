"""A user's models from the first release still say the same."""

import json
from pathlib import Path

import msgspec
import numpy as np
import pytest

from motorwatch_models.networks import Network

RELEASED = Path(__file__).parents[1] / "fixtures/first/model"


@pytest.fixture(params=["readings", "waveforms"])
def released(request):
    file = RELEASED / f"{request.param}.onnx"
    return Network(file), json.loads(file.with_suffix(".json").read_text())


def assert_holds(found, expected):
    """By attribute, as the code reads it. A card may have gained fields since."""
    if isinstance(found, msgspec.Struct):
        for name, value in expected.items():
            assert_holds(getattr(found, name), value)
    elif isinstance(found, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == expected


def test_the_card_reads_the_same(released):
    network, expected = released
    assert (network.version, network.card.job) == (expected["version"], expected["job"])
    assert_holds(network.card, expected["card"])


def test_the_chances_are_the_same(released):
    network, expected = released
    chances = network.chances(network.card.conditioning.inputs(np.array(expected["windows"])))
    assert chances == pytest.approx(np.array(expected["chances"]), abs=1e-5)

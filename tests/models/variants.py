"""Model files that need no training."""

from motorwatch_core.plant.assignments import model_id
from motorwatch_models.networks import WEIGHTS


def variant(name, job="bearings"):
    """The id and bytes of a shipped model with another description, which is field 6 of an ONNX file."""
    content = (WEIGHTS / f"{job}.onnx").read_bytes() + bytes([6 << 3 | 2, len(name)]) + name.encode()
    return model_id(content), content

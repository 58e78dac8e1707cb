"""Models of one linear layer, made without training, whose answers a test can foresee."""

import msgspec
import numpy as np
from tests import needs

from motorwatch_models.networks import METADATA_KEY


def linear(card, weights, bias=0.0):
    """`weights` are shaped (*input, classes). The result is an ONNX message, for a test to change further."""
    needs.module("onnx", "train")
    from onnx import TensorProto, helper, numpy_helper

    *shape, classes = weights.shape
    tensors = {"weights": weights.reshape(-1, classes), "bias": np.zeros(classes) + bias}
    graph = helper.make_graph(
        [
            helper.make_node("Flatten", ["input"], ["flat"]),
            helper.make_node("Gemm", ["flat", "weights", "bias"], ["logits"]),
        ],
        "linear",
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, ["batch", *shape])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", classes])],
        [numpy_helper.from_array(values.astype(np.float32), name) for name, values in tensors.items()],
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])
    helper.set_model_props(model, {METADATA_KEY: msgspec.json.encode(card).decode()} if card else {})
    return model

"""Makes the ONNX models. The modules that import torch or Optuna need the `train` extra."""

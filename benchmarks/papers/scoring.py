"""Accuracy is the mean over the classes, so that seven faulty motors do not outvote one healthy one."""

from dataclasses import replace

import numpy as np
import torch
from sklearn.metrics import balanced_accuracy_score

from motorwatch_models.training.classifier import Trained, predict
from motorwatch_models.training.examples import Examples


def accuracy(trained: Trained, test: Examples) -> dict[str, float]:
    inputs = replace(test, conditioning=trained.card.conditioning).inputs()
    said = predict(trained.network, torch.from_numpy(inputs).float()).argmax(1).numpy()
    return {"accuracy": balanced(said, test), "validation": trained.accuracy}


def balanced(said: np.ndarray, test: Examples) -> float:
    return float(balanced_accuracy_score(test.targets, said))

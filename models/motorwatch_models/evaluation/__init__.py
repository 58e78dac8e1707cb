"""Scores the monitor, or a model with the user's own classes, against labelled data."""

from collections.abc import Sequence

from motorwatch_core.errors import InputError
from motorwatch_models.evaluation.class_exam import ClassExam
from motorwatch_models.evaluation.exam import Exam
from motorwatch_models.evaluation.monitor_exam import MonitorExam
from motorwatch_models.evaluation.trials import Protocol
from motorwatch_models.files import Source
from motorwatch_models.networks import Networks


def examine(sources: Sequence[Source], networks: Networks, protocol: Protocol) -> Exam:
    if networks.waveform_classes and networks.reading_classes:
        raise InputError("evaluate one model with its own classes at a time")
    if own := networks.waveform_classes or networks.reading_classes:
        return ClassExam(sources, own, protocol)
    return MonitorExam(sources, networks, protocol)

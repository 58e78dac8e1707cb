"""Hands a handheld's recordings to the pipeline of their motors, each once and the oldest first."""

from collections.abc import Iterator, Sequence
from typing import Literal

import sqlalchemy as sa
from msgspec.structs import replace

from motorwatch_cloud.analysis.route_files import Recording
from motorwatch_cloud.series.waveforms import captures
from motorwatch_cloud.services import Services
from motorwatch_cloud.store.database import ConflictError
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.protocol import duplicates
from motorwatch_core.protocol.posts import Measured

Status = Literal["new", "repeat", "corrected"]

_POST_BYTES = 4 << 20  # Live measurements wait while so much is judged, for about a second.
_CORRECTION_S = 1.0


def compare(db: sa.Connection, recording: Recording) -> tuple[Recording, Status]:
    """Say what it is to those that are kept.

    The pipeline knows a repeat by its time and its samples. So one that comes again with another unit, rate
    or speed is dated just after the first, and is judged anew.
    """
    waveform = recording.waveform
    status: Status = "new"
    while True:
        same = captures(recording.motor).filter_by(time=waveform.time, mark=duplicates.marks(waveform)[0])
        if not (kept := db.execute(same).first()):
            return recording._replace(waveform=waveform), status
        if (kept.unit, kept.rate_hz, kept.rpm) == (waveform.unit, waveform.rate_hz, waveform.rpm):
            return recording._replace(waveform=waveform), "repeat"
        waveform, status = replace(waveform, time=waveform.time + _CORRECTION_S), "corrected"


def keep(services: Services, waveforms: Sequence[Waveform]) -> None:
    """Return once all are judged and stored. After an error, those before it stay."""
    for post in _posts(waveforms):
        if refused := services.post(post).result().refused:
            raise ConflictError(refused[0].detail)


def _posts(waveforms: Sequence[Waveform]) -> Iterator[Measured]:
    post, size = None, 0
    for one in sorted(waveforms, key=lambda one: (one.node, one.time)):
        if post and (post.node != one.node or size > _POST_BYTES):
            yield post
            post, size = None, 0
        post = post or Measured(one.node, [])
        post.measurements.append(one)
        size += len(one.samples)
    if post:
        yield post

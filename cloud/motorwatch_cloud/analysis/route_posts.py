"""Hands a handheld's recordings to the pipeline of their motors, each once and the oldest first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
import sqlalchemy as sa
from msgspec.structs import replace

from motorwatch_cloud.analysis.captures import Capture
from motorwatch_cloud.analysis.route_files import Recording
from motorwatch_cloud.analysis.route_replays import recordings_of, replay
from motorwatch_cloud.series.latest import newest_time
from motorwatch_cloud.series.waveforms import load, waveforms
from motorwatch_cloud.services import Services
from motorwatch_cloud.store.database import ConflictError
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.times import iso
from motorwatch_core.plant.handheld import ROUTE_S
from motorwatch_core.protocol.posts import Measured

Status = Literal["new", "repeat", "corrected"]

_POST_BYTES = 4 << 20  # Live measurements wait while so much is judged, for about a second.


class Compared(NamedTuple):
    """This is what a recording is to those that are kept."""

    recording: Recording
    status: Status
    replaces: Capture | None = None
    is_late: bool = False  # Later ones have been judged without it.


def compare(db: sa.Connection, recording: Recording) -> Compared:
    motor, new = recording.motor, recording.waveform
    place = recordings_of(motor).filter_by(point=new.point, axis=new.axis)
    for capture in db.execute(place.filter_by(time=new.time)).all():
        kept = load(db, capture)
        if kept == replace(new, stamp=kept.stamp):
            return Compared(recording, "repeat")
        if _has_same_samples(kept, new):
            return Compared(recording, "corrected", capture, is_late=True)
        if (kept.channel, kept.rate_hz) == (new.channel, new.rate_hz):
            raise ConflictError(
                f"{recording.file}: motor {motor!r} has another recording of that point and axis from "
                f"{iso(new.time)}. Check the motor, give this one its own time, or delete the other."
            )
    has_later = db.execute(place.where(waveforms.c.time > new.time).limit(1)).first() is not None
    return Compared(recording, "new", is_late=has_later or (newest_time(db, motor) or 0) - new.time > ROUTE_S)


def keep(services: Services, compared: Sequence[Compared]) -> None:
    """Return once all are judged and stored. After an error, those before it stay."""
    by_point, in_order = defaultdict(list), []
    for one in compared:
        if one.status != "repeat":
            by_point[one.recording.motor, one.recording.waveform.point].append(one)
    for (motor, point), own in by_point.items():
        added = [one.recording.waveform for one in own]
        if any(one.is_late for one in own):
            replay(services, motor, point, [one.replaces for one in own if one.replaces], added)
        else:
            in_order += added
    for post in _posts(in_order):
        if refused := services.post(post).result().refused:
            raise ConflictError(refused[0].detail)


def _has_same_samples(one: Waveform, other: Waveform) -> bool:
    """Another scale may round a sample the other way."""
    first, second = one.counts(), other.counts()
    return first.shape == second.shape and np.allclose(first, second, rtol=0, atol=1)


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

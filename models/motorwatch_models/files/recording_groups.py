"""Which recordings go together, for a model that takes several channels. Each file holds only one channel."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.times import SAME_MOMENT_S
from motorwatch_core.errors import InputError
from motorwatch_models.files import Source
from motorwatch_models.networks import Networks
from motorwatch_models.signal.presets import SignalWindows

_SAME_SPEED = 0.02  # Each of a moment's captures has the speed of its own instant.


def together(captures: Sequence[tuple[Source, str]], channels: Sequence[str]) -> list[list[int]]:
    """Sets of indices into `captures`, which are files with their channel: one for each of `channels`.

    Within a moment they go in order, and a channel with fewer recordings uses some again.
    """
    if len(channels) == 1:
        return [[at] for at in range(len(captures))]
    sets = []
    for moment in _moments([source for source, _ in captures]):
        each = [[at for at in moment if captures[at][1] == channel] for channel in channels]
        first, count, least = captures[moment[0]][0], max(map(len, each)), min(map(len, each))
        # With neither a unit nor a label, the odd one out may be of another motor.
        if least == count or (least and (first.unit_id or first.label)):
            sets += [[own[at * len(own) // count] for own in each] for at in range(count)]
    return sets


def companions(sources: Sequence[Source], networks: Networks) -> list[list[Source]]:
    """For each file, those that must be judged with it."""
    found: list[list[Source]] = [[] for _ in sources]
    settings = networks.waveform_classes and networks.waveform_classes.card.conditioning
    if not isinstance(settings, SignalWindows) or len(settings.channels) == 1:
        return found
    fitting = {}
    for at, source in enumerate(sources):
        with suppress(InputError):  # It is reported when that file's turn comes.
            first = source.measurements("file")[0]
            if isinstance(first, Waveform) and not settings.misfit(first):
                fitting[at] = source, first.channel
    places = list(fitting)
    for chosen in together(list(fitting.values()), settings.channels):
        for at in chosen:
            found[places[at]] = [sources[places[other]] for other in chosen if other != at]
    return found


def _moments(sources: Sequence[Source]) -> Iterator[list[int]]:
    series: dict[object, list[int]] = {}
    for at, source in enumerate(sources):
        speed = source.hints.rpm if source.time is None else "dated"
        series.setdefault((source.unit_id, source.label, source.columns.get("load"), speed), []).append(at)
    for alike in series.values():
        for close in _runs(alike, lambda at: sources[at].time or 0, SAME_MOMENT_S):
            for moment in _runs(close, lambda at: math.log1p(sources[at].hints.rpm or 0), _SAME_SPEED):
                yield sorted(moment, key=lambda at: (sources[at].time or 0, at))


def _runs(indices: list[int], value: Callable[[int], float], gap: float) -> list[list[int]]:
    """In order of value, and parted wherever the next is more than `gap` away."""
    runs: list[list[int]] = []
    for at in sorted(indices, key=value):
        if not runs or value(at) - value(runs[-1][-1]) > gap:
            runs.append([])
        runs[-1].append(at)
    return runs

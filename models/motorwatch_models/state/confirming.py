"""Format 1 passed over the point and the axis that a message names. The next messages say where it was."""

from motorwatch_core.data.measurement import Waveform
from motorwatch_models.state.saved import Memory, Station


def confirm_point(memory: Memory, point: str, node: str) -> Station | None:
    """Return the node's station, now at this point, if nothing has come to it since the upgrade."""
    own = [one for one in memory.stations if one.node == node]
    station = max(own, key=lambda one: one.time, default=None)
    if not station or not station.unconfirmed:
        return None
    for track in memory.tracks:
        if (track.point, track.node) == (station.point, node):
            track.point = point
    station.point = point
    return station


def confirm_axis(memory: Memory, station: Station, waveform: Waveform) -> None:
    """Give what was learned and found in a channel's waveforms to the axis of the first since the upgrade."""
    if not station.readings.fields:
        station.unconfirmed = False
    if waveform.channel not in station.waveforms.unconfirmed:
        return
    station.waveforms.unconfirmed.remove(waveform.channel)
    for capture in station.waveforms.captures:
        if capture.channel == waveform.channel:
            capture.axis = waveform.axis
    shown = station.point, station.node, waveform.channel
    for track in memory.tracks:
        if track.from_bursts and (track.point, track.node, track.symptom.shown_by) == shown:
            track.axis = waveform.axis

"""Spectra of stored captures. The last few are remembered, since pages come back to the same ones."""

from collections.abc import Collection, Sequence
from functools import lru_cache

import sqlalchemy as sa

from motorwatch_cloud.analysis.captures import Capture
from motorwatch_cloud.analysis.marked_lines import View
from motorwatch_cloud.analysis.spectra import Analyser, Curve, Zoom, views_of
from motorwatch_cloud.analysis.thinning import SHOWN_POINTS
from motorwatch_cloud.plant import nameplates
from motorwatch_cloud.plant.motors import motors
from motorwatch_cloud.series import waveforms
from motorwatch_cloud.store.database import Database

_MOST_REMEMBERED = 160  # That is about five waterfalls. Each curve takes up to 80 kB.


def views(capture: Capture) -> list[View]:
    return views_of(capture.channel, capture.sample_count // capture.phases)


def curves(
    database: Database, chosen: Sequence[Capture], view: View, zoom: Zoom, blamed: Collection[str] = ()
) -> list[Curve]:
    """Return one spectrum of each of these captures, which are of one motor."""
    with database.read() as db:
        nameplate = db.scalars(sa.select(motors.c.nameplate).filter_by(id=chosen[0].motor)).one()
    work_out = _remembered if zoom.points <= SHOWN_POINTS else _curve
    return [work_out(database, one, nameplate, frozenset(blamed), view, zoom) for one in chosen]


def _curve(
    database: Database, capture: Capture, nameplate: str, blamed: frozenset[str], view: View, zoom: Zoom
) -> Curve:
    with database.read() as db:
        waveform = waveforms.load(db, capture)
    return Analyser(waveform, nameplates.parse(nameplate), blamed).curve(view, zoom)


_remembered = lru_cache(_MOST_REMEMBERED)(_curve)

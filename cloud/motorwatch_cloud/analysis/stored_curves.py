"""Spectra of stored captures. The last few are remembered, since pages come back to the same ones."""

from collections.abc import Collection, Hashable, Sequence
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
        asked = database, nameplate, frozenset(blamed), view, zoom
        places = [_place(one, *asked) if zoom.points <= SHOWN_POINTS else [] for one in chosen]
        missing = [(one, place) for one, place in zip(chosen, places, strict=True) if not place]
        loaded = waveforms.load_all(db, [one for one, _ in missing])
    for (_, place), waveform in zip(missing, loaded, strict=True):
        place[:] = [Analyser(waveform, nameplates.parse(nameplate), blamed).curve(view, zoom)]
    return [curve for (curve,) in places]


@lru_cache(_MOST_REMEMBERED)
def _place(*_: Hashable) -> list[Curve]:
    """Return where the curve that depends on these is kept. It is empty until that has been worked out."""
    return []

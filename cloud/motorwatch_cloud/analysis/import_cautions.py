"""Notes what an import of motors would do to the plant that its sender may not expect."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from zlib import crc32

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.plant import interventions
from motorwatch_cloud.plant.look_alikes import LookAlikes
from motorwatch_cloud.plant.motor_import import ImportedMotor, MotorImport
from motorwatch_cloud.plant.motors import motors
from motorwatch_cloud.plant.nodes import nodes
from motorwatch_cloud.plant.placing import place_in_words
from motorwatch_cloud.series.sources import sources
from motorwatch_cloud.store.bulk import one_of
from motorwatch_core.plant.points import spoken


def add_cautions(db: sa.Connection, found: MotorImport) -> None:
    """Add them to the rows, and give the import a version that stands for them."""
    rows, retired = found.motors, dict(db.execute(sa.select(motors.c.id, motors.c.retired)).all())
    alike, placements = LookAlikes(retired), _Placements(db, rows)
    lines = {row.id: row.line for row in rows if row.id not in retired}
    for row in rows:
        row.new = row.id not in retired
        if row.new and (other := alike.of(row.id)):
            where = f"on line {lines[other]}" if other in lines else "in the plant"
            row.cautions.append(f"This adds {row.id} as a second motor beside {other}, which is {where}.")
        alike.add(row.id)
        if retired.get(row.id):
            row.cautions.append(f"Motor {row.id} is retired. It stays so, and its alerts notify nobody.")
        for point, node in row.nodes.items():
            row.cautions += placements.cautions(node, row.id, point)
    found.version = f"{crc32(msgspec.json.encode([(row.id, row.new, row.cautions) for row in rows])):08x}"


class _Placements:
    def __init__(self, db: sa.Connection, rows: Sequence[ImportedMotor]) -> None:
        placed = db.execute(sa.select(nodes.c.id, nodes.c.motor, nodes.c.point).order_by(nodes.c.id))
        self._places = {node: (motor, point) for node, motor, point in placed}
        self._alike = LookAlikes(self._places)
        listed = {node for row in rows for node in row.nodes.values()}
        # By place, these are the nodes that the table leaves where they are.
        self._others: dict[tuple[str, str], list[str]] = defaultdict(list)
        for node, place in self._places.items():
            self._others[place] += [node] * (node not in listed)
        # A node that is gone has left its measurements, or at least the note of its departure.
        unknown = listed - self._places.keys()
        measured = sa.select(sources.c.node, sources.c.motor).where(one_of(sources.c.node, unknown))
        self._removed = dict(db.execute(measured.order_by(sources.c.id)).all()) | interventions.departures(db)

    def cautions(self, node: str, motor: str, point: str) -> Iterator[str]:
        now = self._places.get(node)
        if now == (motor, point):
            return
        if now and now[0] != motor:
            yield f"This takes node {node} from {place_in_words(*now)}, and puts it on {motor}."
        elif now:
            yield f"This moves node {node} from {place_in_words(*now)} to its {spoken(point)}."
        elif node in self._removed:
            yield f"Node {node} was removed from {self._removed[node]}. This brings it back."
        elif other := self._alike.of(node):
            yield f"This adds {node} as a second node beside {other}."
        self._alike.add(node)
        if others := self._others[motor, point]:
            yield f"Node {others[0]} is at {place_in_words(motor, point)} now, and stays there beside {node}."

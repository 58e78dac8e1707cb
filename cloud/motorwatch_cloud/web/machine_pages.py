"""The pages that describe a machine and its series."""

from fastapi import APIRouter, Response

from motorwatch_cloud.analysis.series_limits import SeriesLimits, scopes_of
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.plant.nodes import nodes
from motorwatch_cloud.series import meanings
from motorwatch_cloud.web import machine_drawing
from motorwatch_cloud.web.motor_head import head_of
from motorwatch_cloud.web.rendering import PageRoute, Visit
from motorwatch_cloud.web.setup_pages import find_nodes, known_areas
from motorwatch_core.data.quantities import QUANTITIES

router = APIRouter(route_class=PageRoute)


@router.get("/motors/{id}/series")
def series(id: Id, visit: Visit) -> Response:
    head = head_of(visit.services, id)
    with visit.services.database.read() as db:
        found = meanings.series_of(db, id)
    found.sort(key=lambda one: (one.meaning.understood, one.point, one.node, one.capture, one.field))
    sent, indicators = [one for one in found if not one.capture], [one for one in found if one.capture]
    limits = SeriesLimits(head["motor"])
    return visit.page(
        "series",
        **head,
        sent=sent,
        indicators=indicators,
        quantities=QUANTITIES,
        levels={one.id: limits.of(one.point, one.field, one.meaning) for one in found},
        scopes=scopes_of(found),
    )


@router.get("/motors/{id}/setup")
def setup(id: Id, visit: Visit) -> Response:
    own = find_nodes(visit.services, nodes.c.motor == id)
    head = head_of(visit.services, id)
    machine = machine_drawing.of_motor(visit.services, head["motor"])
    return visit.page("motor_setup", **head, nodes=own, machine=machine, areas=known_areas(visit.services))

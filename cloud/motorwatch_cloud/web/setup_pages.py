"""The pages for commissioning: the nodes, and the import of motors."""

import sqlalchemy as sa
from fastapi import APIRouter, Response

from motorwatch_cloud.api.context import Operator
from motorwatch_cloud.api.fields import Comment, File
from motorwatch_cloud.api.routes.imports import import_motors
from motorwatch_cloud.api.routes.nodes import NodeView, node_view
from motorwatch_cloud.plant import motors
from motorwatch_cloud.plant.nodes import nodes
from motorwatch_cloud.plant.sites import NODES_AND_SITES
from motorwatch_cloud.series import rejections
from motorwatch_cloud.services import Services
from motorwatch_cloud.web.rendering import ROWS, PageRoute, Visit

router = APIRouter(route_class=PageRoute)

_REFUSALS = 10


@router.get("/setup/nodes")
def node_list(visit: Visit, q: Comment = "") -> Response:
    found = find_nodes(
        visit.services, (nodes.c.id + " " + nodes.c.motor).icontains(q.strip(), autoescape=True)
    )
    with visit.services.database.read() as db:
        names = motors.names(db)
        own = rejections.rejections.c.node.icontains(q.strip(), autoescape=True)
        refused = rejections.newest(db, _REFUSALS, own)
    return visit.page("nodes", nodes=found, more=len(found) == ROWS, q=q, names=names, refused=refused)


@router.get("/setup/import")
def import_page(visit: Visit) -> Response:
    return visit.page("import")


@router.post("/upload/motors")
def import_result(file: File, visit: Visit, _: Operator, preview: bool = True) -> Response:
    return visit.page("import_result", found=import_motors(file, visit.services, preview))


def find_nodes(services: Services, chosen: sa.ColumnElement[bool]) -> list[NodeView]:
    """Return the chosen nodes, those that are offline first."""
    query = NODES_AND_SITES.where(chosen).order_by(nodes.c.state != "offline", nodes.c.id)
    with services.database.read() as db:
        return [node_view(row) for row in db.execute(query.limit(ROWS))]

"""The page of notification targets."""

from fastapi import APIRouter, Response

from motorwatch_cloud.api.context import Admin
from motorwatch_cloud.api.routes.notifications import target_view
from motorwatch_cloud.notifications import targets
from motorwatch_cloud.web.rendering import PageRoute, Visit

router = APIRouter(route_class=PageRoute)


@router.get("/setup/notifications")
def notifications(visit: Visit, _: Admin) -> Response:
    with visit.services.database.read() as db:
        found = [target_view(row) for row in db.execute(targets.WITH_COUNTS.order_by("name"))]
    return visit.page("notifications", targets=found)

"""The page of notification targets, and the preview of a digest."""

from collections import defaultdict

from fastapi import APIRouter, Response

from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.context import Admin
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.api.routes.notifications import preview_digest, target_view
from motorwatch_cloud.notifications import routing, targets
from motorwatch_cloud.notifications.digest_schedule import WEEKDAYS
from motorwatch_cloud.plant import directory
from motorwatch_cloud.web.rendering import PageRoute, Visit

router = APIRouter(route_class=PageRoute)


@router.get("/setup/notifications")
def notifications(visit: Visit, _: Admin) -> Response:
    with visit.services.database.read() as db:
        rows = db.execute(targets.WITH_DIGESTS.order_by(targets.targets.c.name)).all()
        entries, missed = directory.of(db), targets.uncovered(db) if rows else {}
    found, uncovered = [target_view(row, visit.services) for row in rows], defaultdict(list)
    for id, what in sorted(missed.items()):
        uncovered[what].append(id)
    areas = directory.areas_of(entries)
    return visit.page(
        "notifications",
        targets=found,
        uncovered=uncovered,
        entries=entries,
        areas=areas,
        empty_areas={area for row in rows for area in routing.empty_areas(routing.Filter.of(row), areas)},
        weekdays=WEEKDAYS,
        public_url=visit.services.public_url,
    )


@router.get("/setup/notifications/{id}/digest", dependencies=[limited("analyses")])
def digest(visit: Visit, id: Id, admin: Admin) -> Response:
    return visit.page("digest", name=id, digest=preview_digest(id, visit.services, admin))

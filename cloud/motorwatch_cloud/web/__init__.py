"""The web pages. They show what the REST routes answer, and their forms are sent to those routes."""

from fastapi import APIRouter

from motorwatch_cloud.web import (
    alert_pages,
    entrance,
    history_pages,
    input_pages,
    limit_pages,
    motor_pages,
    plant_pages,
    route_pages,
    setup_pages,
)

router = APIRouter()
for module in (
    entrance,
    history_pages,
    plant_pages,
    motor_pages,
    limit_pages,
    alert_pages,
    route_pages,
    setup_pages,
    input_pages,
):
    router.include_router(module.router)

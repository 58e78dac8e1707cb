"""A person's choice of metric or imperial display, which their browser keeps."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from motorwatch_cloud.api.context import Viewer
from motorwatch_cloud.web import cookies
from motorwatch_cloud.web.rendering import UNITS_COOKIE, PageRoute
from motorwatch_core.data.display import System
from motorwatch_core.data.times import DAY_S

router = APIRouter(route_class=PageRoute)

_KEPT_S = 400 * DAY_S  # Browsers keep no cookie for longer.


class Choice(BaseModel):
    units: System


@router.post("/units", status_code=204)
def choose_units(choice: Choice, request: Request, response: Response, _: Viewer) -> None:
    cookies.write(request, response, UNITS_COOKIE, choice.units, _KEPT_S)

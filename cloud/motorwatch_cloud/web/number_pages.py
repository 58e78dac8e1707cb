"""Reads the numbers that are typed into forms, so that every page takes a decimal comma in the same way."""

from fastapi import APIRouter
from pydantic import BaseModel

from motorwatch_cloud.api.context import Viewer
from motorwatch_cloud.web.rendering import PageRoute
from motorwatch_core.data import display, spelling
from motorwatch_core.limits import MAX_VALUE

router = APIRouter(route_class=PageRoute)


class Typed(BaseModel):
    text: str
    kept_unit: str | None = None  # It is given if the text is in the imperial unit that is shown for it.
    point_may_group: bool = False  # Where it may, 1.470 is as doubtful as 1,470.


class Read(BaseModel):
    number: float | None = None
    error: str | None = None


@router.post("/numbers")
async def read_numbers(typed: list[Typed], _: Viewer) -> list[Read]:
    return [_read(one) for one in typed]


def _read(typed: Typed) -> Read:
    text = typed.text.strip()
    digits, unit = spelling.split_unit(text)
    if unit:
        return Read(error=f"Write only the number, in this field's unit. It is not converted from {unit}.")
    try:
        number = spelling.number(digits, doubted=".," if typed.point_may_group else ",")
    except spelling.AmbiguousError as error:
        return Read(error=f"{text} {error}.")
    except ValueError:
        return Read(error="Write a number, such as 21.5 or 21,5.")
    if not abs(number) < MAX_VALUE:
        return Read(error="This number is too large.")
    return Read(number=display.from_imperial(number, typed.kept_unit) if typed.kept_unit else number)

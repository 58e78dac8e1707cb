from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from motorwatch_cloud.analysis import training_set
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import Id, Label
from motorwatch_cloud.plant import motors

router = APIRouter()


@router.get("/training-set", response_class=StreamingResponse, dependencies=[limited("exports")])
def export_training_set(
    services: Context,
    motor: Annotated[list[Id] | None, Query(description="Only these. It may be repeated.")] = None,
    channel: Annotated[
        list[Label] | None, Query(description="Of the waveforms; by default, vibration.")
    ] = None,
) -> StreamingResponse:
    """Closed alerts and quiet times as a ZIP file of labelled recordings and readings, with manifests."""
    with services.database.read() as db:
        chosen = (
            [motors.get(db, one).id for one in motor] if motor else db.scalars(sa.select(motors.motors.c.id))
        )
        content = training_set.as_zip(services.database, sorted(set(chosen)), channel or ["vibration"])
    headers = {"Content-Disposition": 'attachment; filename="training-set.zip"'}
    return StreamingResponse(content, headers=headers, media_type="application/zip")

from typing import Any

import sqlalchemy as sa
from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.listing import Listing, Page
from motorwatch_cloud.iso_time import Time
from motorwatch_cloud.series import rejections
from motorwatch_cloud.store.database import StoredRow

router = APIRouter(prefix="/rejections")


class Sample(BaseModel):
    time: Time
    topic: str
    detail: str
    payload: str = Field(description="How it begins.")


class RejectionView(BaseModel):
    reason: str
    count: int
    samples: list[Sample] = Field(description="The most recent, newest first.")


@router.get("", response_model=Page[RejectionView])
def list_rejections(services: Context, listing: Listing) -> Response:
    """Records that were refused or could not be stored, by reason."""

    def view(row: StoredRow) -> dict[str, Any]:
        with services.database.read() as db:
            recent = rejections.samples(db, row.reason)
        samples = [Sample(time=r.arrived, topic=r.topic, detail=r.detail, payload=r.sample) for r in recent]
        return RejectionView(reason=row.reason, count=int(row.total), samples=samples).model_dump()

    column = rejections.rejections.c
    query = sa.select(column.reason, sa.func.sum(column.total).label("total")).group_by(column.reason)
    return listing.answer(query, [column.reason], view, lambda: RejectionView.model_fields)

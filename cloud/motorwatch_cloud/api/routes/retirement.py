from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict

from motorwatch_cloud.alerts.alerts import Act
from motorwatch_cloud.api.context import Context, Operator, Parts
from motorwatch_cloud.api.fields import Comment, Id
from motorwatch_cloud.plant import retirement

router = APIRouter()


class Retiring(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reason: Comment | None = None


class Retired(BaseModel):
    removed_nodes: list[str]


@router.delete("/nodes/{id}", status_code=204)
def remove_node(id: Id, parts: Context) -> None:
    """Forget the node, revoke its password and end its offline alert. Its motor keeps what it measured."""
    with parts.database.write() as db:
        retirement.remove_node(db, id, parts.clock())
    _cut_off(parts, [id])


@router.delete("/motors/{id}", status_code=204)
def remove_motor(id: Id, parts: Context) -> None:
    """Only one that was added by mistake: it has no node, measurement or alert."""
    with parts.database.write() as db:
        retirement.remove_motor(db, id)


@router.post("/motors/{id}/retire")
def retire_motor(id: Id, parts: Context, caller: Operator, retiring: Retiring | None = None) -> Retired:
    """Take the motor off the plant's list, remove its nodes and clear its alerts. Its history stays."""
    with parts.database.write() as db:
        nodes = retirement.retire(
            db, id, Act(parts.clock(), caller.name, retiring.reason if retiring else None)
        )
    _cut_off(parts, nodes)
    return Retired(removed_nodes=nodes)


def _cut_off(parts: Parts, nodes: list[str]) -> None:
    for node in nodes:
        if parts.broker:
            parts.broker.disconnect(node)

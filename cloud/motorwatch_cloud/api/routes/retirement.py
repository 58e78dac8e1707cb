from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict

from motorwatch_cloud import retirement
from motorwatch_cloud.api.context import Context, Operator
from motorwatch_cloud.api.fields import Comment, Id
from motorwatch_cloud.plant.acts import Act
from motorwatch_cloud.services import Services

router = APIRouter()


class Retiring(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reason: Comment | None = None


class Retired(BaseModel):
    removed_nodes: list[str]


@router.delete("/nodes/{id}", status_code=204)
def remove_node(id: Id, services: Context) -> None:
    """Forget the node, revoke its password and end its offline alert. Its motor keeps what it measured."""
    with services.database.write() as db:
        retirement.remove_node(db, id, services.clock())
    _cut_off(services, [id])


@router.delete("/motors/{id}", status_code=204)
def remove_motor(id: Id, services: Context) -> None:
    """Only one that was added by mistake: it has no node, measurement or alert."""
    with services.database.write() as db:
        retirement.remove_motor(db, id)


@router.post("/motors/{id}/retire")
def retire_motor(id: Id, services: Context, caller: Operator, retiring: Retiring | None = None) -> Retired:
    """Take the motor off the plant's list, remove its nodes and clear its alerts. Its history stays."""
    with services.database.write() as db:
        nodes = retirement.retire(
            db, id, Act(services.clock(), caller.name, retiring.reason if retiring else None)
        )
    _cut_off(services, nodes)
    return Retired(removed_nodes=nodes)


def _cut_off(services: Services, nodes: list[str]) -> None:
    for node in nodes:
        if services.broker:
            services.broker.disconnect(node)

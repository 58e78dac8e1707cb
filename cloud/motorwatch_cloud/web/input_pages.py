"""The pages on which an admin sets inputs, tries them, and sees how they do."""

from fastapi import APIRouter, Response

from motorwatch_cloud.api.context import Admin
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.api.routes import inputs as routes
from motorwatch_cloud.plant import inputs
from motorwatch_cloud.store.database import NotFoundError
from motorwatch_cloud.web.input_forms import form_of
from motorwatch_cloud.web.rendering import PageRoute, Visit
from motorwatch_core.data.quantities import QUANTITIES
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.inputs import InputSettings, read_settings

router = APIRouter(route_class=PageRoute, prefix="/setup/inputs")


@router.get("")
def input_list(visit: Visit, _: Admin) -> Response:
    with visit.services.database.read() as db:
        rows = db.execute(inputs.WITH_SITES.where(inputs.IS_SAVED).order_by(inputs.inputs.c.key)).all()
    found = sorted((routes.input_view(row, visit.services) for row in rows), key=lambda one: not one.trouble)
    return visit.page("inputs", inputs=found, kinds=visit.services.input_kinds, meaning_of=meaning_of)


@router.get("/form")
def input_form(visit: Visit, _: Admin, name: Id | None = None, kind: Id = "", preset: Id = "") -> Response:
    """Show the form of a saved input, or that of a new one of a kind."""
    kinds, saved = visit.services.input_kinds, None
    with visit.services.database.read() as db:
        sites, row = routes.known_sites(db), inputs.get(db, name) if name else None
    if row:
        saved, settings = routes.input_view(row, visit.services), read_settings(row.settings, kinds)
        kind = saved.kind
    if kind not in kinds:
        raise NotFoundError(f"There is no kind of input {kind!r}.")
    values = kinds[kind].presets.get(preset, {})
    if row and settings:
        values = settings.model_dump(mode="json", exclude_unset=True, exclude=set(settings.secrets))
    controls, tables = form_of(kinds[kind], values)
    shown: dict[str, object] = {
        "saved": saved,
        "kind": kind,
        "title": kinds[kind].model_config.get("title", kind),
        "preset": preset,
        "sites": sites,
    }
    shown |= {"channels": QUANTITIES, "takes_messages": kinds[kind].preview is not InputSettings.preview}
    return visit.page("input_form", controls=controls, tables=tables, meaning_of=meaning_of, **shown)


@router.get("/trial")
def trial(visit: Visit, admin: Admin, name: Id) -> Response:
    try:
        found = routes.get_trial(name, visit.services, admin)
    except NotFoundError:
        return visit.page("input_trial", trial=None, message=None)
    return visit.page("input_trial", trial=found, message=found.last_message, meaning_of=meaning_of)


@router.post("/preview")
def preview(visit: Visit, admin: Admin, name: Id, sample: routes.Sample) -> Response:
    message = routes.preview(name, sample, visit.services, admin)
    return visit.page("input_trial", trial=None, message=message, meaning_of=meaning_of)

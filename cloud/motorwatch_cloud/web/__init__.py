"""The web pages. They show what the REST routes answer, and their forms are sent to those routes."""

import importlib
import pkgutil

from fastapi import APIRouter

from motorwatch_cloud.web import entrance
from motorwatch_cloud.web.rendering import error_page as error_page

router = APIRouter()
router.include_router(entrance.router)
for found in pkgutil.iter_modules(__path__):
    if found.name.endswith("_pages"):
        router.include_router(importlib.import_module(f"{__name__}.{found.name}").router)

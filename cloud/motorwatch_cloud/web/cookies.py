"""Cookies that belong to this installation alone, also where another shares its host."""

from fastapi import Request, Response

from motorwatch_cloud.services import Services


def read(request: Request, name: str) -> str:
    return request.cookies.get(_own(request, name), "")


def write(
    request: Request, response: Response, name: str, value: str, life_s: float, under: str = ""
) -> None:
    """Set a cookie for all pages, or for those `under` a path. A life of 0 deletes it."""
    services: Services = request.app.state.services
    # Behind a proxy that ends TLS, the request itself does not tell what the browser speaks.
    seen_at = request.headers.get("origin") or services.public_url or ""
    response.set_cookie(
        _own(request, name),
        value,
        int(life_s),
        path=f"{services.sub_path}{under}/",
        secure=request.url.scheme == "https" or seen_at.startswith("https:"),
        httponly=True,
        samesite="lax",
    )


def _own(request: Request, name: str) -> str:
    """The path is not enough, since the cookies of an installation at the root reach every sub-path too."""
    services: Services = request.app.state.services
    return name + services.sub_path.replace("/", ".")

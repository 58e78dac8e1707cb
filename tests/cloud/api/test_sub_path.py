"""The public address, over plain HTTP. tests/cli/test_proxy.py has a real proxy and a browser."""

import re

import pytest
from click.testing import CliRunner
from starlette.testclient import TestClient
from tests.running import TOKEN, bearer

from motorwatch.main import main
from motorwatch_cloud.access.access import Access
from motorwatch_cloud.api.app import create_app
from motorwatch_cloud.services import Services
from motorwatch_cloud.web.entrance import own_page
from motorwatch_core import limits

PAGE = {"Accept": "text/html"}
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def client_at(database):
    def client_at(public_url):
        app = create_app(Services(database, Access(database, TOKEN), public_url=public_url))
        return TestClient(app, "http://inside:8000", headers=bearer(TOKEN), follow_redirects=False)

    return client_at


def sign_in(client, **headers):
    answer = client.post("/sign-in", json={"token": TOKEN}, headers={"X-Requested-With": "x", **headers})
    return answer.headers["set-cookie"]


@on_sqlite
@pytest.mark.parametrize("sub_path", ["/tools/watch", "/motors"])
def test_links_and_redirects_have_the_sub_path_whether_or_not_the_proxy_strips_it(client_at, sub_path):
    client = client_at(f"https://plant.example{sub_path}")
    client.put("/api/v1/motors/m1", json={"name": "Fan href=\"/x\" src='/y'"}).raise_for_status()
    assert client.get(f"{sub_path}?q=a").headers["location"] == f"{sub_path}/?q=a"
    for kept in ("", sub_path):
        page = client.get(f"{kept}/motors/m1").raise_for_status().text
        links = re.findall(r'(?:href|src|action)="(/[^"]*)', page)
        assert f"{sub_path}/alerts" in links
        assert [link for link in links if not link.startswith(f"{sub_path}/")] == []
        assert "Fan href=&#34;/x&#34; src=&#39;/y&#39;" in page
        assert client.get(f"{kept}/alerts/?q=a").headers["location"] == f"{sub_path}/alerts?q=a"
        stranger = client.get(f"{kept}/alerts", headers=PAGE | {"Authorization": ""})
        assert stranger.headers["location"] == f"{sub_path}/sign-in?next=%2Falerts"


@on_sqlite
def test_the_reference_and_the_limits_hold_under_a_sub_path(client_at):
    client = client_at("https://plant.example/watch")
    assert client.get("/watch").headers["location"] == "/watch/"
    assert client.get("/healthz").status_code == 200  # The stack's health check knows no sub-path.
    assert client.get("/watch/openapi.json").json()["servers"] == [{"url": "/watch"}]
    script = re.search(r'src="([^"]+)', client.get("/watch/docs").text)[1]
    assert script.startswith("/watch/")
    assert client.head(script).status_code == 200
    assert "/watch/docs" in client.get("/watch/api/v1/nothing").json()["detail"]
    large = b"x" * (limits.MAX_REQUEST_BYTES + 1)
    assert client.post("/watch/api/v1/models", content=large).status_code == 422  # An upload may be larger.


@on_sqlite
def test_each_installation_on_a_host_has_a_cookie_of_its_own(client_at):
    client = client_at("https://plant.example/watch")
    cookie, at_root = sign_in(client), sign_in(client_at("https://plant.example"))
    assert cookie.partition("=")[0] != at_root.partition("=")[0]
    assert "Path=/watch/;" in cookie
    assert "Secure" in cookie
    assert "Path=/watch/;" in client.post("/units", json={"units": "imperial"}).headers["set-cookie"]
    assert "Secure" not in sign_in(client, Origin="http://inside:8000")  # This browser goes round the proxy.


def test_a_sign_in_leads_only_to_our_own_pages():
    for elsewhere in ("//other.example", "/\\other.example", "/\t/other.example", "/%2e%2E/other", "other"):
        assert own_page(elsewhere) == "/"
    assert own_page("/..#x") == "/"
    assert own_page("/motors/a%20b?x=1") == "/motors/a%20b?x=1"


def test_a_public_address_that_links_cannot_use_is_refused():
    for url in (
        "plant.example",
        "ftp://a",
        "https://u:p@a",
        "https://a:x",
        "https://a/b?c",
        "https://a/../b",
        "https://a/api/v1",
        "https://mühle.example",
    ):
        result = CliRunner().invoke(main, ["serve", "--public-url", url])
        assert "Invalid value for '--public-url'" in result.output

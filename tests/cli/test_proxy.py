"""Two replicas on PostgreSQL, behind the nginx of docs/proxy.md: at a sub-path, and over TLS."""

import re
import ssl
from contextlib import ExitStack, closing, contextmanager
from html import unescape
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urljoin, urlsplit

import httpx
import pytest
from playwright.sync_api import expect
from tests import needs
from tests.browsing import PATIENCE_MS, press
from tests.cloud.plant import NOW, alarm, burst, store
from tests.provider import CLIENT_ID, CLIENT_SECRET, Glewlwyd
from tests.running import TOKEN, Served, bearer, eventually, free_port
from tests.services import Service, certificate

from motorwatch_cloud.intake.sink import StoreSink
from motorwatch_cloud.store.database import Database
from motorwatch_edge.nodes.api_client import ApiClient

DOCS = Path(__file__).parents[2] / "docs" / "proxy.md"
_NGINX = """
    daemon off; master_process off; pid pid; error_log stderr;
    events {{}}
    http {{
        log_format replica "$upstream_addr $status $uri"; access_log requests replica;
        client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
        {site}
    }}
"""
_LINKS = re.compile(r"""<(\w+)[^<>]*?\s(?:href|src|action|formaction)=["']?([^"'\s>]*)""")
_SCRIPTS = re.compile(r'/static/\w+\.js|"module":"\w+"|data-figure')
_ADDRESSES = """() => [...document.querySelectorAll("[href], [src], form")]
    .map((one) => ["href", "src", "action"].map((name) => one.getAttribute(name)).join(""))
    .map((address) => new URL(address, location.href).href)"""


def nginx(folder, port, replicas):
    site = re.search(r"```nginx\n(.*?)```", DOCS.read_text(), re.DOTALL)[1]
    here = {"443": f"127.0.0.1:{port}", "/etc/ssl/plant": str(folder)}
    here |= {f"127.0.0.1:{8000 + at}": urlsplit(replica.url).netloc for at, replica in enumerate(replicas)}
    site = re.sub("|".join(map(re.escape, here)), lambda found: here[found[0]], site)
    (folder / "nginx.conf").write_text(_NGINX.format(site=site))
    return Service([needs.program("nginx"), "-p", folder, "-e", "stderr", "-c", "nginx.conf"], folder, port)


@pytest.fixture(scope="module")
def plant(tmp_path_factory, postgres_server, postgres_schema):
    folder, port = tmp_path_factory.mktemp("proxy"), free_port()
    url, database_url = f"https://127.0.0.1:{port}/motorwatch", postgres_server.new_database(postgres_schema)
    cert, _ = certificate(folder)
    with closing(Database(database_url)) as database:
        sink = StoreSink(database, lambda: NOW)
        store(sink, burst(NOW - 600), burst(NOW, impacts_hz=90))
        alarm(sink, "m")
    with ExitStack() as stack:
        provider = stack.enter_context(Glewlwyd(folder / "provider", url))
        provider.set_person("anna", "Anna Berg", ["Staff", "Fitters, day shift"])
        options = ["--database", database_url, "--public-url", f"{url}/", "--oidc-ca", provider.cert]
        options += ["--oidc-issuer", provider.issuer, "--oidc-client-id", CLIENT_ID]
        options += ["--oidc-client-secret", CLIENT_SECRET, "--oidc-operators", "Others; Fitters, day shift"]
        replicas = [stack.enter_context(Served(None, *options, command="cloud")) for _ in range(2)]
        stack.enter_context(nginx(folder, port, replicas))
        tls = ssl.create_default_context(cafile=cert)
        api = httpx.Client(base_url=f"{url}/api/v1", headers=bearer(TOKEN), verify=tls, timeout=60)
        stack.enter_context(api)
        yield SimpleNamespace(
            url=url, api=api, cert=cert, provider=provider, replicas=replicas, log=folder / "requests"
        )


@contextmanager
def tab(chromium, plant):
    """Fails on a script's error, and on a request or redirect that leaves the sub-path or finds nothing."""
    troubles, inside = [], (f"{plant.url}/", f"{plant.provider.url}/")
    with chromium.new_context(ignore_https_errors=True) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("request", lambda sent: sent.url.startswith(inside) or troubles.append(sent.url))
        page.on(
            "response",
            lambda got: got.status == 404 and got.url.startswith(plant.url) and troubles.append(got.url),
        )
        yield page
    assert troubles == []


def crawl(plant):
    """Return each page once, whatever its query. Fail on an address that leaves the sub-path."""
    pages, waiting, seen = {}, [f"{plant.url}/"], {"/motorwatch/"}
    while waiting:
        answer = plant.api.get(waiting.pop(), follow_redirects=True).raise_for_status()
        url = str(answer.url)
        pages[url] = answer.text
        for tag, link in _LINKS.findall(answer.text):
            address = urljoin(url, unescape(link))
            assert address.startswith((f"{plant.url}/", "data:")), url
            path = urlsplit(address).path
            if tag in ("a", "link") and path not in seen and re.match("/motorwatch/(?!api/)", path):
                seen.add(path)
                waiting.append(address)
    return pages


def test_no_link_form_request_or_redirect_of_any_page_leaves_the_sub_path(chromium, plant):
    with tab(chromium, plant) as page:
        page.goto(f"{plant.url}/alerts/")
        page.get_by_label("Token").fill(TOKEN)
        press(page, "Sign in")
        page.wait_for_url(f"{plant.url}/alerts")
        (cookie,) = page.context.cookies()
        assert cookie["secure"]
        assert cookie["path"] == "/motorwatch/"

        # Scripts ask for more and add links, so each of them runs on one page.
        pages, tried = crawl(plant), set()
        assert pages.keys() >= {f"{plant.url}/{path}" for path in ("alerts/1", "motors/m", "setup/people")}
        scripts = {url: {*_SCRIPTS.findall(html)} for url, html in pages.items()}
        for url in sorted(pages, key=lambda url: -len(scripts[url])):
            if not scripts[url] <= tried:
                tried |= scripts[url]
                page.goto(url, wait_until="networkidle" if "data-figure" in scripts[url] else "load")
                inside = (f"{plant.url}/", "data:")
                assert [one for one in page.evaluate(_ADDRESSES) if not one.startswith(inside)] == [], url

        page.goto(f"{plant.url}/docs")
        expect(page.locator(".servers")).to_contain_text("/motorwatch")
        page.goto(f"{plant.url}/setup/people")
        page.get_by_label("Name", exact=True).fill("Ben")
        press(page, "Make token")
        expect(page.get_by_role("heading", name="Ben")).to_be_visible()
        press(page, "Sign out")
        page.wait_for_url(f"{plant.url}/sign-in")
        assert page.context.cookies() == []
    assert len({line.split()[0] for line in plant.log.read_text().splitlines()}) == 2


def test_a_person_signs_in_through_the_provider_and_acts_under_their_name(chromium, plant):
    with tab(chromium, plant) as page:
        page.goto(f"{plant.url}/alerts/1")
        with page.expect_request(f"{plant.provider.issuer}/auth*") as asked:
            page.get_by_role("link", name="Use your company account").click()
        page.wait_for_url(f"{plant.provider.url}/**")
        page.goto(plant.provider.answer(asked.value.url, "anna"))
        assert page.url == f"{plant.url}/alerts/1"
        with page.expect_response("**/acknowledge*"):
            press(page, "Acknowledge")
    assert "Anna Berg" in plant.api.get("/alerts/1/events").text
    assert CLIENT_SECRET not in "".join(replica.output for replica in plant.replicas)


def test_a_sign_in_that_began_at_one_replica_ends_at_the_other_and_only_once(plant):
    first, second = (replica.url for replica in plant.replicas)
    begun = plant.api.get(f"{first}/sign-in/provider")
    cookie = {"Cookie": begun.headers["set-cookie"].partition(";")[0]}
    for replica, status in ((second, 303), (first, 403)):
        back = plant.provider.answer(begun.headers["location"], "anna").replace(plant.url, replica)
        assert httpx.get(back, headers=cookie, verify=plant.provider.tls).status_code == status


def test_an_edge_and_the_commands_reach_the_cloud_at_the_sub_path(plant, started, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(plant.cert))
    ApiClient(f"{plant.url}/", TOKEN).register("pump", "pump", None)
    token = plant.api.post("/tokens", json={"name": "box", "role": "edge", "site": "north"}).json()["token"]
    edge = started(Served(tmp_path, "--cloud", plant.url, "--token", token, command="edge"))
    edge.publish("pump/readings", b'{"temperature": 61}')
    assert eventually(lambda: plant.api.get("/motors/pump").json()["latest"])["temperature"] == 61
    too_large_for_nginx_by_default = plant.api.post("/models", content=bytes(2 << 20))
    assert too_large_for_nginx_by_default.status_code == 422

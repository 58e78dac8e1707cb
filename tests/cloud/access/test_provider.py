"""Signing in through a real OpenID provider. tests/cli/test_proxy.py has a browser and two replicas."""

import io
import re
import ssl
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import replace

import pytest
import zstandard
from authlib.integrations.starlette_client import StarletteOAuth2App
from click.testing import CliRunner
from starlette.testclient import TestClient
from tests.provider import CLIENT_ID, CLIENT_SECRET, Glewlwyd
from tests.running import TOKEN, bearer, free_port

from motorwatch.main import main
from motorwatch_cloud import backup
from motorwatch_cloud.access import people
from motorwatch_cloud.access.access import Access
from motorwatch_cloud.access.provider import SESSION_S, Provider
from motorwatch_cloud.api.app import create_app
from motorwatch_cloud.services import Services
from motorwatch_cloud.web.provider_pages import ATTEMPT_S

PUBLIC_URL = "https://plant.example/watch"
GROUPS = {"admin": ["Heads"], "operator": ["Fitters, day shift"], "viewer": ["Staff"]}
NOT_OURS, NOT_VALID = "too old, was used already, or began in another browser", "is not valid"
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture(scope="module")
def glewlwyd(tmp_path_factory):
    with Glewlwyd(tmp_path_factory.mktemp("provider"), PUBLIC_URL) as server:
        server.set_person("anna", "Anna Berg", ["Staff", "Fitters, day shift"])
        yield server


@pytest.fixture
def services_with(glewlwyd, database, clock):
    def services_with(**changes):
        provider = Provider(glewlwyd.issuer, CLIENT_ID, CLIENT_SECRET, GROUPS, "groups", None, glewlwyd.tls)
        provider = replace(provider, **changes)
        access = Access(database, TOKEN, provider_rules=provider.rules)
        return Services(database, access, public_url=PUBLIC_URL, provider=provider, clock=clock)

    return services_with


@pytest.fixture
def app(services_with):
    return create_app(services_with())


@pytest.fixture
def reconfigure(app, services_with):
    """This stands for a restart with other settings, which would be slow."""
    return lambda **changes: setattr(app.state, "services", services_with(**changes))


@pytest.fixture
def browser(app):
    return lambda **how: TestClient(app, PUBLIC_URL, follow_redirects=False, **how)


@pytest.fixture
def admin(browser):
    return browser(headers=bearer(TOKEN))


@pytest.fixture
def signed_in(browser, glewlwyd):
    def signed_in(login):
        client = browser()
        client.answer = client.get(glewlwyd.answer(begin(client), login))
        return client

    return signed_in


def begin(client, **query):
    return client.get("/sign-in/provider", params=query).headers["location"]


def is_in(client):
    return client.get("/api/v1/motors").status_code == 200


def is_admin(client):
    return client.get("/api/v1/people").status_code == 200


def listed(admin):
    return {one["name"]: one["role"] for one in admin.get("/api/v1/people").json()["items"]}


def test_a_person_gets_the_highest_role_of_their_groups_and_can_be_removed(
    browser, admin, signed_in, glewlwyd, database, clock
):
    anna = browser()
    first_tab, second_tab = begin(anna, next="/alerts?state=open"), begin(anna)
    assert "code_challenge_method=S256" in first_tab
    assert anna.get(glewlwyd.answer(first_tab, "anna")).headers["location"] == "/watch/alerts?state=open"
    assert anna.get(glewlwyd.answer(second_tab, "anna")).headers["location"] == "/watch/"
    assert is_in(anna)
    assert not is_admin(anna)
    token = admin.post("/api/v1/tokens", json={"name": "Ben", "role": "viewer"}).json()["token"]
    assert admin.get("/api/v1/people").json()["items"] == [
        {
            "name": "Anna Berg #1",
            "role": "operator",
            "signs_in_with": "provider",
            "email": "anna@plant.example",
            "signed_in_at": "2027-01-15T08:00:00Z",
        },
        {"name": "Ben", "role": "viewer", "signs_in_with": "token", "email": None, "signed_in_at": None},
    ]
    with database.read() as db:
        assert people.assignable(db) == ["admin", "Anna Berg #1"]

    assert admin.delete("/api/v1/people/Anna%20Berg%20%231").status_code == 204
    assert admin.delete("/api/v1/people/Ben").status_code == 204
    assert listed(admin) == {}
    assert not is_in(browser(headers=bearer(token)))
    assert is_in(signed_in("anna"))
    assert listed(admin) == {"Anna Berg #1": "operator"}
    assert not is_in(anna)


@on_sqlite
def test_old_rights_end_at_the_next_sign_in_with_new_settings_or_within_a_shift(
    signed_in, glewlwyd, reconfigure, admin, clock
):
    glewlwyd.set_person("carl", "Carl", ["Heads"])
    at_desk = signed_in("carl")
    assert is_admin(at_desk)
    reconfigure(groups=GROUPS | {"admin": ["Others"]})
    assert not is_in(at_desk)
    reconfigure()

    glewlwyd.set_person("carl", "Carl", ["Staff"])
    on_phone = signed_in("carl")
    assert is_in(at_desk)
    assert not is_admin(at_desk)
    clock.now += SESSION_S
    assert not is_in(on_phone)

    at_desk = signed_in("carl")
    glewlwyd.set_person("carl", "Carl", ["Guests"])
    on_phone = signed_in("carl")
    assert "none of the groups" in on_phone.answer.text
    assert not is_in(on_phone)
    assert not is_in(at_desk)
    assert listed(admin) == {}


@on_sqlite
def test_nobody_passes_for_another_by_a_name(signed_in, glewlwyd, admin):
    signed_in("anna")
    for login, name in {"a": "Anna Berg", "b": "Anna Berg #1", "c": "admin", "d": "<b>/\u202e"}.items():
        glewlwyd.set_person(login, name, ["Staff"])
        signed_in(login)
    glewlwyd.set_person("a", "Another name", ["Staff"])
    signed_in("a")
    assert set(listed(admin)) == {"Anna Berg #1", "Anna Berg #2", "Anna Berg 1 #3", "admin #4", "<b> #5"}
    assert admin.post("/api/v1/tokens", json={"name": "Anna Berg #1", "role": "admin"}).status_code == 422
    assert "&lt;b&gt; #5" in admin.get("/setup/people").text


@on_sqlite
def test_a_wrong_answer_lets_nobody_in(browser, signed_in, glewlwyd, reconfigure, admin, caplog):
    anna, other = browser(), browser()

    def refusal(url):
        answer = anna.get(url)
        assert answer.status_code == 403
        return answer.text

    def with_value(name, value, url):
        return re.sub(rf"\b{name}=[^&]*", f"{name}={value}", url)

    theirs = glewlwyd.answer(begin(other), "anna")
    assert NOT_OURS in refusal(theirs)
    assert NOT_OURS in refusal(with_value("state", "wrong", glewlwyd.answer(begin(anna), "anna")))
    assert NOT_VALID in refusal(with_value("code", "wrong", glewlwyd.answer(begin(anna), "anna")))
    their_code = re.search(r"\bcode=([^&]*)", theirs)[1]
    assert NOT_VALID in refusal(with_value("code", their_code, glewlwyd.answer(begin(anna), "anna")))
    assert NOT_VALID in refusal(glewlwyd.answer(with_value("nonce", "wrong", begin(anna)), "anna"))
    assert "nonce" in caplog.messages[-1]
    state = re.search(r"state=\w+", begin(anna))[0]
    assert "did not sign you in" in refusal(f"/sign-in/callback?error=access_denied&{state}")

    reconfigure(client_secret="a-wrong-secret")
    assert NOT_VALID in refusal(glewlwyd.answer(begin(anna), "anna"))
    assert "a-wrong-secret" not in caplog.text
    assert not is_in(anna)
    assert listed(admin) == {}


@on_sqlite
def test_an_id_token_that_was_changed_on_its_way_lets_nobody_in(signed_in, monkeypatch, caplog):
    fetch = StarletteOAuth2App.fetch_access_token

    async def changed(*arguments, **named):
        token = await fetch(*arguments, **named)
        head, claims, signature = token["id_token"].split(".")
        claims = urlsafe_b64encode(urlsafe_b64decode(claims + "==").replace(b"Staff", b"Heads"))
        return token | {"id_token": f"{head}.{claims.decode().rstrip('=')}.{signature}"}

    monkeypatch.setattr(StarletteOAuth2App, "fetch_access_token", changed)
    assert not is_in(signed_in("anna"))
    assert "signature" in caplog.messages[-1]


@on_sqlite
def test_an_expired_answer_lets_nobody_in(browser, glewlwyd, clock, monkeypatch, caplog):
    anna = browser()
    back = glewlwyd.answer(begin(anna), "anna")
    clock.now += ATTEMPT_S + 1
    assert NOT_OURS in anna.get(back).text

    back = glewlwyd.answer(begin(anna), "anna")
    cookie = {"Cookie": "; ".join(f"{name}={value}" for name, value in anna.cookies.items())}
    later = time.time() + 7200  # The ID token is good for an hour.
    monkeypatch.setattr(time, "time", lambda: later)
    assert NOT_VALID in anna.get(back, headers=cookie).text
    assert "expired" in caplog.messages[-1]
    assert not is_in(anna)


@on_sqlite
def test_a_replayed_answer_lets_nobody_in(browser, glewlwyd):
    anna = browser()
    request = begin(anna)
    cookies = dict(anna.cookies)
    back = glewlwyd.answer(request, "anna")
    assert anna.get(back).status_code == 303
    # The second has a fresh code for the same attempt, which the provider would take.
    for again in (back, glewlwyd.answer(request, "anna")):
        copier = browser(cookies=cookies)
        assert copier.get(again).status_code == 403
        assert not is_in(copier)


@on_sqlite
def test_a_provider_that_is_down_or_not_trusted_gives_plain_words_and_tokens_still_sign_in(
    browser, reconfigure, caplog
):
    anna = browser()
    reconfigure(tls=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    assert anna.get("/sign-in/provider").status_code == 503
    assert "--oidc-ca" in caplog.messages[-1]
    reconfigure(issuer=f"http://127.0.0.1:{free_port()}")
    assert "cannot reach your sign-in service" in anna.get("/sign-in/provider").text
    anna.post("/sign-in", json={"token": TOKEN}, headers={"X-Requested-With": "x"})
    assert is_admin(anna)


@on_sqlite
def test_a_backup_holds_the_people_and_no_page_or_backup_the_secret(signed_in, admin, database):
    signed_in("anna")
    backup.back_up(database, file := io.BytesIO())
    content = zstandard.ZstdDecompressor().decompressobj().decompress(file.getvalue())
    assert b"Anna Berg #1" in content
    assert CLIENT_SECRET.encode() not in content
    assert CLIENT_SECRET not in admin.get("/setup/people").raise_for_status().text


@pytest.mark.parametrize(
    ("claim", "claims", "role"),
    [
        ("realm_access.roles", {"realm_access": {"roles": ["Heads"]}}, "admin"),
        ("https://plant.example/groups", {"https://plant.example/groups": ["Staff"]}, "viewer"),
        ("groups", {"groups": "Fitters, day shift"}, "operator"),
        ("groups", {"groups": "Heads of other things"}, None),
        ("groups.all", {"groups": 7}, None),
    ],
)
def test_groups_are_read_from_the_claim_that_is_set(claim, claims, role):
    provider = Provider("https://login.example", CLIENT_ID, None, GROUPS, claim, None, None)
    assert provider.identity({"iss": provider.issuer, "sub": "1"} | claims).role == role


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--oidc-issuer http://login.example", "https://"),
        ("--oidc-issuer https://login.example", "--oidc-client-id"),
        ("--oidc-issuer https://login.example --oidc-client-id a", "--public-url"),
        (f"--oidc-issuer https://login.example --oidc-client-id a --public-url {PUBLIC_URL}", "Nobody could"),
        ("--oidc-admins Heads", "--oidc-issuer"),
    ],
)
def test_settings_with_which_nobody_could_sign_in_safely_are_refused(options, complaint):
    result = CliRunner().invoke(main, ["serve", *options.split()])
    assert result.exit_code
    assert complaint in result.output

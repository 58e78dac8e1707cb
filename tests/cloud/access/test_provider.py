"""Signing in through an OpenID provider. tests/cli/test_proxy.py has a browser and two replicas."""

import io
import re
import shutil
import ssl
import threading
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import closing
from dataclasses import replace

import pytest
import zstandard
from authlib.integrations.starlette_client import StarletteOAuth2App
from click.testing import CliRunner
from starlette.testclient import TestClient
from tests.cloud.plant import alarm
from tests.provider import CLIENT_ID, CLIENT_SECRET, Glewlwyd, Scripted
from tests.running import TOKEN, bearer, free_port

from motorwatch.main import main
from motorwatch_cloud import backup
from motorwatch_cloud.access import people
from motorwatch_cloud.access.access import Access
from motorwatch_cloud.access.provider import SESSION_S, Provider
from motorwatch_cloud.api.app import create_app
from motorwatch_cloud.services import Services
from motorwatch_cloud.store.database import Database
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


@pytest.fixture(scope="module")
def app(copied_schema, tmp_path_factory):
    """It is slow to build, so the tests share it, and `reconfigure` gives it the store of each."""
    file = shutil.copy(copied_schema, tmp_path_factory.mktemp("app"))
    with closing(Database(f"sqlite:///{file}")) as database:
        yield create_app(Services(database, Access(database), public_url=PUBLIC_URL))


@pytest.fixture
def reconfigure(app, services_with):
    """This stands for a restart with other settings."""
    return lambda **changes: setattr(app.state, "services", services_with(**changes))


@pytest.fixture
def browser(app, reconfigure):
    reconfigure()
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


@pytest.fixture
def told(browser, reconfigure):
    """`told(claims, user_info)` signs a browser in at a provider that says just that."""

    def told(claims, user_info=None):
        client = browser()
        client.answer = client.get(provider.answer(begin(client), claims, user_info))
        return client

    with Scripted() as provider:
        threading.Thread(target=provider.serve_forever, args=[0.01]).start()
        reconfigure(issuer=provider.url)
        yield told
        provider.shutdown()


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
            "name": "Anna Berg",
            "role": "operator",
            "signs_in_with": "provider",
            "email": "anna@plant.example",
            "signed_in_at": "2027-01-15T08:00:00Z",
        },
        {"name": "Ben", "role": "viewer", "signs_in_with": "token", "email": None, "signed_in_at": None},
    ]
    with database.read() as db:
        assert people.assignable(db) == ["admin", "Anna Berg"]

    assert admin.delete("/api/v1/people/Anna%20Berg").status_code == 204
    assert admin.delete("/api/v1/tokens/Ben").status_code == 204
    assert listed(admin) == {}
    assert not is_in(browser(headers=bearer(token)))
    assert is_in(signed_in("anna"))
    assert listed(admin) == {"Anna Berg": "operator"}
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
def test_nobody_passes_for_another_by_a_name(told, admin):
    admin.post("/api/v1/tokens", json={"name": "ben", "role": "viewer"}).raise_for_status()
    names = {
        "Zoë Ünal": "Zoë Ünal",
        "zoe\u0308 \u200b ünal": "zoë ünal (2)",
        "Zoë Ünal (2)": "Zoë Ünal (2) (2)",
        "Admin": "Admin (2)",
        "Ben": "Ben (2)",
        "Eva": "Eva",
        "<b>/#1?\u202e": "<b> #1?",
        "..": "Person",
        "x" * 99: "x" * 64,
        "x" * 98: "x" * 60 + " (2)",
    }
    for subject, name in enumerate(names):
        told({"sub": str(subject), "name": name, "groups": ["Staff"]})
    assert set(listed(admin)) == {"ben", *names.values()}
    assert admin.post("/api/v1/tokens", json={"name": "eva", "role": "admin"}).status_code == 409
    assert "&lt;b&gt; #1?" in admin.get("/setup/people").text
    assert admin.delete("/api/v1/people/%3Cb%3E%20%231%3F").status_code == 204


def test_a_new_name_takes_the_open_alerts_along_and_the_old_one_is_nobody_elses(told, admin, sink):
    alarm(sink, "m")
    anna = {"name": "Anna Berg", "groups": ["Heads"]}
    at_desk = told(anna)
    admin.patch("/api/v1/alerts/1", json={"assignee": "Anna Berg"}).raise_for_status()
    on_phone = told(anna | {"name": "Anna Lind"})
    assert [one["assignee"] for one in on_phone.get("/api/v1/alerts?mine=true").json()["items"]] == [
        "Anna Lind"
    ]
    assert not is_in(at_desk)

    told(anna | {"sub": "2"})
    told({"groups": ["Heads"]})  # The provider tells no name this time.
    assert set(listed(admin)) == {"Anna Lind", "Anna Berg (2)"}
    told(anna)
    assert set(listed(admin)) == {"Anna Berg", "Anna Berg (2)"}
    assert admin.get("/api/v1/alerts/1").json()["assignee"] == "Anna Berg"


@on_sqlite
def test_people_keep_their_names_at_a_new_provider(told, signed_in, reconfigure, admin):
    before = told({"name": "Anna Berg", "groups": ["Heads"]})
    reconfigure()
    signed_in("anna")
    assert listed(admin) == {"Anna Berg": "operator"}
    assert not is_in(before)


@on_sqlite
def test_the_names_and_groups_that_providers_send_are_read(told, admin):
    many = [f"Group {number}" for number in range(2000)]
    told({"name": "李明", "groups": [*many, "Heads"], "aud": ["other", CLIENT_ID], "azp": CLIENT_ID})
    told({"sub": "2", "groups": None}, {"sub": "2", "name": "Late groups", "groups": ["Staff"]})
    told({"sub": "3", "email": "a@plant.example", "groups": "Staff"}, {"sub": "3", "name": "Late name"})
    told({"sub": "4", "given_name": "In", "family_name": "Parts", "groups": ["Staff"]})
    told({"sub": "5", "upn": "b@plant.example", "groups": ["Staff"]})
    assert listed(admin) == {"李明": "admin"} | dict.fromkeys(
        ["Late groups", "Late name", "In Parts", "b@plant.example"], "viewer"
    )


@on_sqlite
def test_the_log_says_why_a_person_is_refused(told, caplog):
    anna = {"name": "Anna", "groups": ["Heads"]}
    for claims, user_info, cause in (
        (anna | {"groups": ["/Heads"]}, None, "'groups' holds ['/Heads']"),
        ({"name": "Anna"}, {"roles": ["Heads"]}, "'groups' is missing"),
        ({"name": "Anna"}, {"sub": "2", "groups": ["Heads"]}, "InvalidUserInfo"),
        (anna | {"aud": "other"}, None, "'aud'"),
        (anna | {"aud": ["other", CLIENT_ID]}, None, "'azp'"),
        (anna | {"iss": "https://other.example"}, None, "'iss'"),
    ):
        assert not is_in(told(claims, user_info))
        assert cause in [one.message for one in caplog.records if one.levelname == "WARNING"][-1]


@on_sqlite
def test_scopes_may_be_listed_with_commas_and_with_openid(browser, reconfigure):
    reconfigure(scopes="openid, profile,roles")
    assert "scope=openid+profile+roles&" in begin(browser())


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
    assert b"Anna Berg" in content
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

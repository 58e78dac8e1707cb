"""Mail goes to a real SMTP server, which insists on TLS and on a login."""

import pytest
from tests.cloud.notifications.receivers import (
    PAGES,
    PASSWORD,
    add,
    listed,
    mailbox,
    on_sqlite,
    overheat,
    secure_mail_url,
)
from tests.cloud.reporting.sample_plant import DAY, three_areas
from tests.running import free_port
from tests.services import certificate

from motorwatch_cloud.reporting.digest_sending import DigestSender

pytestmark = on_sqlite


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return certificate(tmp_path_factory.mktemp("mail"))


@pytest.fixture
def trusted(keys, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(keys[0]))


@pytest.fixture
def send_both(api, services, database, clock, work):
    """This has an alert and a digest fall due, and lets a server send them."""

    three_areas(database)

    def send():
        api.patch("/notifications/target", json={"digest_day": "monday"}).raise_for_status()
        clock.now += 3 * DAY
        overheat(database, ["pump"])
        work("target", 300)
        DigestSender(services).send_due()

    return send


@pytest.mark.parametrize("mode", ["starttls", "ssl"])
@pytest.mark.usefixtures("trusted")
def test_an_alert_and_a_digest_arrive(api, keys, send_both, mode):
    with mailbox(port := free_port(), keys, mode) as mails:
        add(api, secure_mail_url(port, mode=mode))
        send_both()
    alert, digest = mails
    assert alert["subject"] == "Overheating on Feed pump (warning)"
    assert digest["subject"].startswith("Motorwatch weekly digest: 0 overdue, 1 open")
    assert f"{PAGES}/alerts/1" in digest.get_body(["plain"]).get_content()
    assert listed(api)["recipients"] == ["team@plant.invalid"]


@pytest.mark.usefixtures("trusted")
def test_a_wrong_password_is_told_without_it_and_nothing_is_lost(api, keys, send_both, caplog):
    with mailbox(port := free_port(), keys) as mails:
        add(api, secure_mail_url(port, "wrong-horse"))
        send_both()
        answer, failed = api.post("/notifications/target/test"), listed(api)
        api.patch("/notifications/target", json={"url": secure_mail_url(port)})
        send_both()
    assert answer.status_code == 502
    for name in ("test_error", "digest_error"):
        assert "535 5.7.8 Wrong password ****" in failed[name]
    logged = [one.getMessage() for one in caplog.records if one.name.startswith("motorwatch")]
    assert "wrong-horse" not in f"{answer.text} {failed} {logged}"
    assert PASSWORD not in str(listed(api))
    assert len(mails) == 2


def test_an_untrusted_certificate_gets_no_mail(api, keys, send_both):
    with mailbox(port := free_port(), keys) as mails:
        add(api, secure_mail_url(port))
        send_both()
    assert mails == []
    assert listed(api)["waiting"] == 1
    assert "certificate verify failed" in listed(api)["digest_error"]

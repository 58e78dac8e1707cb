"""Stand-ins for the services that notifications go to, and alerts to send them."""

import email
import email.policy
import html
import io
import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import pytest
import requests
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from tests.cloud.plant import HOUR, NOW

from motorwatch_cloud.alerts.reconciling import Statement, reconcile
from motorwatch_core.finding import Evidence, Finding

PAGES = "https://motorwatch.plant.invalid"
SUMMARY = (
    "The temperature is 131 °C, above the limit of 95 °C (the default for a frame), and is still rising."
)
DISCORD = "https://discordapp.com/api/webhooks/123456789012345678/" + "a" * 68
TELEGRAM = "tgram://123456789:abcdefg_hijklmnop/123"
PUSHOVER = f"pover://{'u' * 30}@{'a' * 30}"
SMS = f"twilio://AC{'a' * 32}:{'b' * 32}@15551234567/15551234568"
PASSWORD = "correct-horse"
NTFY = "https://ntfy.sh/plant"

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def finding(severity="warning", fault="overheating", summary=SUMMARY, **more):
    return Finding("episode", fault, severity, 0.9, Evidence(summary), NOW - HOUR, NOW - HOUR, NOW, **more)


def state(database, *statements, now=NOW):
    with database.write() as db:
        reconcile(db, statements, now)


def overheat(database, motors, **how):
    state(database, *(Statement("motor", motor, motor, [finding(**how)]) for motor in motors))


def pumps(count):
    return [f"pump-{number:04}" for number in range(count)]


def add(api, url, name="target"):
    answer = api.post("/notifications", json={"name": name, "url": url, "pages_url": PAGES})
    return answer.raise_for_status().json()


def listed(api):
    return api.get("/notifications").json()["items"][0]


class Chat:
    """This keeps the text of each message that it takes. `status(text)` is its answer."""

    def __init__(self):
        self.texts, self.requests, self.status = [], [], lambda text: 200

    def answer(self, request, **_):
        body = request.body if isinstance(request.body, str) else request.body.decode()
        fields = json.loads(body) if body.startswith("{") else dict(parse_qsl(body))
        text = next(fields[key] for key in ("content", "text", "message", "Body") if key in fields)
        self.requests.append(request)
        response = requests.Response()
        response.status_code, response.raw = self.status(text), io.BytesIO(b'{"ok": true, "sid": "1"}')
        if response.status_code == 200:
            self.texts.append(html.unescape(text))
        return response


@contextmanager
def choosy_webhook():
    """`status(body)` is its answer, and `taken` holds the messages that got a 200."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"])).decode()
            server.requests += 1
            if (status := server.status(body)) == 200:
                server.taken.append(json.loads(body))
            self.send_response(status)
            self.send_header("Retry-After", "100")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.taken, server.requests = lambda body: 200, [], 0
        server.url = f"http://127.0.0.1:{server.server_port}/hook"
        server.events = lambda: [event for message in server.taken for event in message["events"]]
        server.motors = lambda: sorted(event["alert"]["motor"] for event in server.events())
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def mailbox(port, keys=None, mode="starttls"):
    """It has no user `nobody`, and takes no mail that holds `spam`. With keys, it needs TLS and a login."""
    mails = []

    class Handler:
        async def handle_RCPT(self, _server, _session, envelope, address, _options):
            if address.startswith("nobody@"):
                return "550 No such user"
            envelope.rcpt_tos.append(address)
            return "250 OK"

        async def handle_DATA(self, _server, _session, envelope):
            mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
            if "spam" in mail["subject"] + mail.get_body().get_content():
                return "554 Rejected"
            mails.append(mail)
            return "250 OK"

    secure = _tls_and_login(keys, mode) if keys else {}
    server = Controller(Handler(), "127.0.0.1", port, server_hostname="localhost", ready_timeout=60, **secure)
    server.start()
    try:
        yield mails
    finally:
        server.stop()


def _tls_and_login(keys, mode):
    def check(_server, _session, _envelope, _mechanism, given):
        if (given.login, given.password) == (b"motorwatch", PASSWORD.encode()):
            return AuthResult(success=True)
        return AuthResult(
            success=False, handled=False, message=f"535 5.7.8 Wrong password {given.password.decode()}"
        )

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*keys)
    tls = {"tls_context": context, "require_starttls": True}
    if mode == "ssl":  # aiosmtpd counts only STARTTLS as TLS.
        tls = {"ssl_context": context, "auth_require_tls": False}
    return tls | {"authenticator": check, "auth_required": True}


def secure_mail_url(port, password=PASSWORD, mode="starttls"):
    return mail_url(port).replace("mailto://", f"mailtos://motorwatch:{password}@") + f"&mode={mode}"


def mail_url(port):
    return f"mailto://127.0.0.1:{port}?from=motorwatch@plant.invalid&to=team@plant.invalid"

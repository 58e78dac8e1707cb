"""OpenID providers on loopback: Glewlwyd, which is a real one, and one that says what a test tells it to."""

import json
import sqlite3
import ssl
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import httpx
from cryptography.hazmat.primitives import serialization
from joserfc import jwt
from joserfc.jwk import ECKey
from tests import needs
from tests.running import free_port
from tests.services import Service, certificate

CLIENT_ID, CLIENT_SECRET, PASSWORD = "motorwatch", "the-clients-secret", "a-persons-password"
_SCHEMA = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
_SETTINGS = """
    port={port}
    bind_address="127.0.0.1"
    external_url="https://127.0.0.1:{port}"
    login_url="login.html"
    static_files_path="pages/"
    static_files_mime_types=({{ extension=".html"; mime_type="text/html"; }})
    api_prefix="api"
    log_mode="console"
    cookie_secure=1
    user_module_path="/usr/lib/glewlwyd/user"
    client_module_path="/usr/lib/glewlwyd/client"
    user_auth_scheme_module_path="none"
    user_middleware_module_path="none"
    plugin_module_path="/usr/lib/glewlwyd/plugin"
    use_secure_connection=true
    secure_connection_key_file="key.pem"
    secure_connection_pem_file="cert.pem"
    hash_algorithm="SHA512"
    database={{ type="sqlite3"; path="glewlwyd.db"; }}
"""
# People get groups, and their passwords a quick hash.
_ADAPTING = """
    UPDATE g_user_module_instance
    SET gumi_parameters = json_set(gumi_parameters, '$."pbkdf2-iterations"', 1000,
        '$."data-format".groups', json('{"multiple": true, "read": true, "write": true}'));
    UPDATE g_client_module_instance
    SET gcmi_parameters = json_set(gcmi_parameters, '$."pbkdf2-iterations"', 1000);
"""


class Glewlwyd(Service):
    def __init__(self, folder, public_url):
        super().__init__([needs.program("glewlwyd"), "--config-file=settings"], folder, free_port())
        (folder / "none").mkdir(parents=True)
        (folder / "pages").mkdir()
        (folder / "pages/login.html").write_text("The real page is slow to load. `answer` does its work.")
        self.cert, self.key = certificate(folder)
        self.tls = ssl.create_default_context(cafile=self.cert)
        self.url, self._callback = f"https://127.0.0.1:{self.port}", f"{public_url}/sign-in/callback"
        self.issuer = f"{self.url}/api/oidc"
        (folder / "settings").write_text(_SETTINGS.format(port=self.port))
        with closing(sqlite3.connect(folder / "glewlwyd.db")) as db:
            db.executescript(f"PRAGMA synchronous=OFF; {_SCHEMA.read_text()} {_ADAPTING}")

    def __enter__(self):
        super().__enter__()
        self._admin, self._people = self._logged_in("admin", "password"), {}
        self._add_issuer()
        client = {"client_id": CLIENT_ID, "password": CLIENT_SECRET, "confidential": True, "enabled": True}
        client |= {"redirect_uri": [self._callback], "authorization_type": ["code"], "scope": []}
        client |= {"token_endpoint_auth_method": ["client_secret_basic"]}
        self._admin.post("/client/", json=client).raise_for_status()
        return self

    def _add_issuer(self):
        key = serialization.load_pem_private_key(self.key.read_bytes(), None).public_key()
        public = key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
        parameters = {
            "iss": self.issuer,
            "jwt-type": "rsa",
            "jwt-key-size": "256",
            "key": self.key.read_text(),
            "cert": public.decode(),
            "jwks-show": True,
            "auth-type-code-enabled": True,
            "access-token-duration": 3600,
            "pkce-allowed": True,
            "pkce-required": True,
            "subject-type": "public",
            "allowed-scope": ["openid"],
            "name-claim": "mandatory",
            "email-claim": "mandatory",
            "claims": [{"name": "groups", "user-property": "groups", "mandatory": True}],
        }
        plugin = {"module": "oidc", "name": "oidc", "display_name": "oidc", "parameters": parameters}
        self._admin.post("/mod/plugin/", json=plugin).raise_for_status()

    def set_person(self, login, name, groups):
        person = {"username": login, "name": name, "email": f"{login}@plant.example", "groups": groups}
        person |= {"password": PASSWORD, "scope": ["openid"], "enabled": True}
        if self._admin.put(f"/user/{login}", json=person).status_code == 404:
            self._admin.post("/user/", json=person).raise_for_status()

    def answer(self, authorization_url, login):
        """Do what its login page does, and return the address to which it sends the browser back."""
        if login not in self._people:
            self._people[login] = self._logged_in(login, PASSWORD)
        person = self._people[login]
        person.put(f"/auth/grant/{CLIENT_ID}", json={"scope": "openid"}).raise_for_status()
        login_page = person.get(authorization_url).headers["location"]
        going_on = parse_qs(urlsplit(login_page).query)["callback_url"][0]
        return person.get(f"{going_on}&g_continue").headers["location"]

    def __exit__(self, *_):
        for client in (self._admin, *self._people.values()):
            client.close()
        super().__exit__()

    def _logged_in(self, login, password):
        client = httpx.Client(base_url=f"{self.url}/api", verify=self.tls, trust_env=False, timeout=60)
        client.post("/auth/", json={"username": login, "password": password}).raise_for_status()
        return client


class Scripted(HTTPServer):
    """It signs each ID token with a new key. Its issuer ends in a slash, as those of some providers do."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Answering)
        self.url = f"http://127.0.0.1:{self.server_port}"
        endpoints = ("authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")
        metadata = {name: f"{self.url}/{name}" for name in endpoints}
        metadata |= {"issuer": f"{self.url}/", "id_token_signing_alg_values_supported": ["ES256"]}
        self.answers = {"/.well-known/openid-configuration": metadata}

    def answer(self, authorization_url, claims, user_info=None):
        """Return the address to which it sends the browser back. Without `user_info`, it refuses that."""
        asked = {name: value for name, (value,) in parse_qs(urlsplit(authorization_url).query).items()}
        key, now = ECKey.generate_key(auto_kid=True), int(time.time())
        usual = {"iss": f"{self.url}/", "sub": "1", "aud": CLIENT_ID, "iat": now, "exp": now + 600}
        token = jwt.encode({"alg": "ES256", "kid": key.kid}, usual | {"nonce": asked["nonce"]} | claims, key)
        self.answers |= {
            "/token_endpoint": {"id_token": token, "access_token": "a", "token_type": "Bearer"},
            "/userinfo_endpoint": user_info and {"sub": "1"} | user_info,
            "/jwks_uri": {"keys": [key.as_dict(private=False)]},
        }
        return f"{asked['redirect_uri']}?code=a&state={asked['state']}"


class _Answering(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.answers[self.path]
        self.send_response_only(200 if answer else 401)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_GET

"""Secures the way to an OPC UA server: our certificate, the server's, and the password."""

import hashlib
import socket
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from asyncua import ua
from asyncua.client.client import Client
from asyncua.crypto import cert_gen, security_policies, uacrypto
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID

from motorwatch_core.errors import MotorwatchError

if TYPE_CHECKING:
    from motorwatch_edge.inputs.opcua import OpcUa

_POLICIES = {  # The weakest is first.
    policy.URI: policy
    for policy in (
        security_policies.SecurityPolicyNone,
        security_policies.SecurityPolicyBasic128Rsa15,
        security_policies.SecurityPolicyBasic256,
        security_policies.SecurityPolicyAes128Sha256RsaOaep,
        security_policies.SecurityPolicyBasic256Sha256,
        security_policies.SecurityPolicyAes256Sha256RsaPss,
    )
}
_MODES = ("None", "Sign", "SignAndEncrypt")  # The weakest is first.
_CERTIFICATE, _KEY = "client.der", "client-key.pem"
_VALID_DAYS = 20 * 365  # A new certificate must be trusted anew at each PLC.
_SESSION_S = 60  # A server drops the session of a connection that broke after so long.
_KEEP_ALIVE_S = 20  # The library keeps the session open at this pace, and also waits so long for an answer.
_making = threading.Lock()


class CarefulClient(Client):
    """It connects to the URL of its settings alone. Of an announced endpoint, it uses only the security."""

    def __init__(self, settings: "OpcUa", folder: Path) -> None:
        super().__init__(settings.url, settings.timeout_s, _KEEP_ALIVE_S)
        self._settings, self._folder = settings, folder
        known = folder / "servers" / hashlib.sha256(settings.url.encode()).hexdigest()
        self._known_thumbprint, self._known_mode = known.with_suffix(".sha1"), known.with_suffix(".mode")
        self._mode = "None"
        self.is_being_secured = False  # A server that hangs up now has probably refused our certificate.
        self.name = self.description = "Motorwatch"
        self.application_uri = self.product_uri = "urn:motorwatch"
        self.session_timeout = 1000 * _SESSION_S
        if settings.username:
            self.set_user(settings.username)
        if settings.password:
            self.set_password(settings.password.get_secret_value())

    async def choose_security(self) -> None:
        """Take the strongest of the server's endpoints that the settings allow."""
        wanted, endpoints = self._settings.security, await self.connect_and_get_server_endpoints()
        usable = [
            one
            for one in endpoints
            if one.SecurityPolicyUri in _POLICIES and (one.EndpointUrl or "").startswith(ua.OPC_TCP_SCHEME)
        ]
        if not (allowed := [one for one in usable if wanted in ("strongest", _mode(one))]):
            offered = " and ".join(sorted(set(map(_mode, usable)))) or "none that Motorwatch knows"
            raise MotorwatchError(f"The server does not offer the security {wanted}. It offers {offered}.")
        best = max(allowed, key=lambda one: (one.SecurityMode, list(_POLICIES).index(one.SecurityPolicyUri)))
        self._mode, before = _mode(best), _recall(self._known_mode)
        if wanted == "strongest" and before in _MODES[_MODES.index(self._mode) + 1 :]:
            raise MotorwatchError(
                f"The server had the security {before}, and now offers only {self._mode}. "
                f"If that is meant, set `security` to {self._mode}."
            )
        if self._mode != "None":
            ours, key, self.application_uri = _identity(self._folder)
            theirs = uacrypto.der_from_x509(uacrypto.x509_from_der(best.ServerCertificate))
            policy, pem = _POLICIES[best.SecurityPolicyUri], uacrypto.CertProperties(key, "pem")
            await self.set_security(policy, ours, pem, server_certificate=theirs, mode=best.SecurityMode)
            self.is_being_secured = True

    async def activate_session(
        self,
        username: str | None = None,
        password: str | None = None,
        certificate: x509.Certificate | None = None,
    ) -> ua.ActivateSessionResult:
        """This is the step that sends the password, so the server is checked first."""
        self.is_being_secured, policy = False, self.security_policy
        token_policy = self.server_policy(ua.UserTokenType.UserName).SecurityPolicyUri
        is_encrypted = policy.Mode == ua.MessageSecurityMode.SignAndEncrypt or (
            policy.peer_certificate
            and token_policy not in (None, "", security_policies.SecurityPolicyNone.URI)
        )
        if password and not (is_encrypted or self._settings.allow_plain_password):
            raise MotorwatchError(
                "The password was not sent, since it would travel in the clear. Turn on encryption at the "
                "server and here, or set `allow_plain_password`."
            )
        shown = hashlib.sha1(policy.peer_certificate or b"").hexdigest().upper()
        is_remembered, expected = bool(password and is_encrypted), self._settings.server_thumbprint
        if expected and policy.Mode == ua.MessageSecurityMode.None_ and not is_remembered:
            raise MotorwatchError("Without security, the server cannot prove its `server_thumbprint`.")
        if not expected and is_remembered:
            expected = _recall(self._known_thumbprint)
        if expected and shown != expected:
            raise MotorwatchError(
                f"The server shows another certificate than expected, so no login was sent. If {shown} is "
                "its thumbprint now, give that as `server_thumbprint`."
            )
        result = await super().activate_session(username, password, certificate)
        if is_remembered:
            _remember(self._known_thumbprint, shown)
        if self._settings.security == "strongest" and self._mode != "None":
            _remember(self._known_mode, self._mode)
        return result


def advice_for(status: str, folder: Path) -> str:
    """Say what a person can do about a server's refusal, if anything is known."""
    if status.startswith(("BadCertificate", "BadSecurityChecksFailed")):
        return f"Have it trust the certificate of Motorwatch, {folder / _CERTIFICATE}, and check its clock."
    if status.startswith(("BadUserAccessDenied", "BadIdentityToken")):
        return "Check the username and the password."
    return ""


def _mode(endpoint: ua.EndpointDescription) -> str:
    return str(endpoint.SecurityMode.name).rstrip("_")


def _recall(file: Path) -> str:
    return file.read_text() if file.exists() else ""


def _remember(file: Path, text: str) -> None:
    """Write only a change, so that a full disk stops no input that has run before."""
    if _recall(file) != text:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)


def _identity(folder: Path) -> tuple[bytes, bytes, str]:
    """Return our certificate, its key and the URI in it. They are made once, for all inputs."""
    certificate, key = folder / _CERTIFICATE, folder / _KEY
    try:
        with _making:
            if not certificate.exists():
                _make_identity(certificate, key)
        ours = x509.load_der_x509_certificate(certificate.read_bytes())
        names = ours.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        uri = names.get_values_for_type(x509.UniformResourceIdentifier)[0]
        return certificate.read_bytes(), key.read_bytes(), uri
    except (OSError, ValueError, IndexError, x509.ExtensionNotFound) as error:
        raise MotorwatchError(f"The client certificate in {folder} cannot be used: {error}") from None


def _make_identity(certificate: Path, key: Path) -> None:
    private_key, host = cert_gen.generate_private_key(), socket.gethostname()
    names = [x509.UniformResourceIdentifier(f"urn:{host}:motorwatch"), x509.DNSName(host)]
    uses = [ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH]
    made = cert_gen.generate_self_signed_app_certificate(
        private_key, "Motorwatch", {}, names, uses, _VALID_DAYS
    )
    key.parent.mkdir(parents=True, exist_ok=True)
    key.touch(0o600)
    key.write_bytes(cert_gen.dump_private_key_as_pem(private_key))
    certificate.write_bytes(made.public_bytes(Encoding.DER))

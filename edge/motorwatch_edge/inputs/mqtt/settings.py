"""The settings that all inputs share which read an MQTT broker."""

import re
import ssl
from dataclasses import replace
from typing import Annotated, Self

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from motorwatch_core import limits
from motorwatch_core.errors import MotorwatchError
from motorwatch_core.plant.inputs import InputSettings
from motorwatch_core.protocol.passwords import fits_mosquitto
from motorwatch_core.protocol.wire import ADMIN
from motorwatch_edge.inputs.mqtt.address import BrokerAddress

_TEXT_LENGTH = 4096  # Some brokers take a signed token for a password.
_CERTIFICATE_LENGTH = 16 << 10  # This holds a chain of several certificates.
_LEVEL = r"(?:\+|[^/+#]*)"
_FILTER = re.compile(rf"(?:{_LEVEL}/)*(?:{_LEVEL}|#)")


def _checked_filter(text: str) -> str:
    if not text.isprintable() or not _FILTER.fullmatch(text):
        raise ValueError("must be a topic, in which + stands for one whole level and a last # for the rest")
    if text.startswith("$share/"):
        raise ValueError("must not be a shared subscription, since an input needs all messages of its nodes")
    return text


TopicFilter = Annotated[
    str, Field(min_length=1, max_length=limits.MAX_FILTER_LENGTH), AfterValidator(_checked_filter)
]


class BrokerSettings(InputSettings):
    broker: str | None = Field(
        None,
        max_length=_TEXT_LENGTH,
        description="mqtt://host:1883 or mqtts://host:8883. Leave it empty for Motorwatch's own broker.",
    )
    username: str | None = Field(
        None,
        max_length=_TEXT_LENGTH,
        description="The login at that broker. At Motorwatch's own, it is the login that the devices use.",
    )
    password: SecretStr | None = Field(None, max_length=_TEXT_LENGTH, description="That login's password.")
    ca_certificate: str | None = Field(
        None,
        max_length=_CERTIFICATE_LENGTH,
        description="For mqtts, the certificate (PEM) of the plant's own authority, if it has one.",
    )

    @field_validator("broker")
    @classmethod
    def _is_an_address(cls, url: str | None) -> str | None:
        if not url:
            return None
        if "@" in url:
            raise ValueError("must hold no login; give that as username and password")
        try:
            BrokerAddress.parse(url)
        except MotorwatchError:
            raise ValueError("must be mqtt://host:port or mqtts://host:port") from None
        return url

    @field_validator("ca_certificate")
    @classmethod
    def _is_a_certificate(cls, text: str | None) -> str | None:
        if not text:
            return None
        # A form's field for one line loses the line breaks, which OpenSSL needs.
        bodies = re.findall(r"-----BEGIN CERTIFICATE-----([\w+/=\s]*)-----END CERTIFICATE-----", text)
        pem = "".join(f"{ssl.PEM_HEADER}\n{''.join(body.split())}\n{ssl.PEM_FOOTER}\n" for body in bodies)
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
        except (ssl.SSLError, ValueError, TypeError):
            raise ValueError(f"must be a certificate that begins with {ssl.PEM_HEADER}") from None
        return pem

    @model_validator(mode="after")
    def _has_a_whole_login(self) -> Self:
        if self.password and not self.username:
            raise ValueError("a password needs a username")
        if self.username and not self.username.isprintable():
            raise ValueError("a username holds no control characters")
        if self.ca_certificate and not (self.address and self.address.tls):
            raise ValueError("ca_certificate needs a broker whose address begins with mqtts://")
        if not self.broker and self.username:
            if self.username == ADMIN or "/" in self.username or not fits_mosquitto(self.username):
                raise ValueError(
                    "the devices' username must not be admin, hold / or :, begin with #, "
                    "or have a space at either end"
                )
            if not self.password:
                raise ValueError("the devices' login needs a password")
        return self

    @property
    def destination(self) -> str:
        """Another authority could vouch for another server under the same name."""
        return (self.broker or "") + (self.ca_certificate or "")

    @property
    def device_login(self) -> tuple[str, str] | None:
        return (
            (self.username, self.secrets.get("password", "")) if self.username and not self.broker else None
        )

    @property
    def address(self) -> BrokerAddress | None:
        """This is None for the server's own broker."""
        if not self.broker:
            return None
        return replace(
            BrokerAddress.parse(self.broker),
            username=self.username or None,
            password=self.secrets.get("password") or None,
            ca_certificate=self.ca_certificate or "",
            of_input=True,
        )

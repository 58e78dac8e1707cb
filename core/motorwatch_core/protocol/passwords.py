"""Broker passwords, hashed in the form of Mosquitto's password file, so that one hash serves both brokers."""

import hashlib
import secrets
from base64 import b64decode, b64encode

_ROUNDS = 101  # Mosquitto's own number. Our passwords are 128 random bits, so more would add nothing.
_SALT_BYTES = 12


def hashed(password: str, salt: bytes | None = None) -> str:
    salt = salt or secrets.token_bytes(_SALT_BYTES)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _ROUNDS)
    return f"$7${_ROUNDS}${b64encode(salt).decode()}${b64encode(digest).decode()}"


def fits_mosquitto(username: str) -> bool:
    """Its file ends a name at a colon, drops the spaces around it, and takes a # in front for a comment."""
    return ":" not in username and username == username.strip() and not username.startswith("#")


def matches(password: str, stored: str | None) -> bool:
    if stored is None:
        return False
    return secrets.compare_digest(hashed(password, b64decode(stored.split("$")[3])), stored)

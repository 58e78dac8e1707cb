"""The input of the kind `http`, which reads what gateways and network servers post, by a mapping."""

import asyncio
import re
from typing import Literal

from pydantic import ConfigDict, Field, SecretStr, field_validator

from motorwatch_edge.inputs.feed import Feed
from motorwatch_edge.inputs.mapping.presets import WEBHOOKS
from motorwatch_edge.inputs.mapping.settings import MappedProtocol

_SECRET = re.compile(r"[!-~]{16,256}")  # A shorter one could be guessed, and a header carries only these.


class Webhook(MappedProtocol):
    """It reads what a gateway or a LoRaWAN server posts."""

    model_config = ConfigDict(title="HTTP with a mapping")
    presets = WEBHOOKS

    kind: Literal["http"]
    topic: str = Field(
        "#",
        description="Senders post to /api/v1/inputs/NAME/messages, and any further path is the topic. "
        "+ is any one level, and # all further ones.",
    )
    secret: SecretStr | None = Field(
        None,
        description="Senders give it in the header Authorization: Bearer SECRET. "
        "Without it, they need an operator's token.",
    )

    @field_validator("secret")
    @classmethod
    def _is_fit_for_a_header(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret is not None and not _SECRET.fullmatch(secret.get_secret_value()):
            raise ValueError("must be 16 to 256 letters, digits or marks of ASCII, without spaces")
        return secret

    async def run(self, feed: Feed) -> None:
        """There is nothing to connect to. `PostInput` brings the messages."""
        feed.connected()
        await asyncio.Event().wait()

"""The settings that the inputs with a mapping share."""

import re
from typing import Any, Self

from pydantic import Field, model_validator

from motorwatch_core.errors import InputError
from motorwatch_core.plant.inputs import LastMessage
from motorwatch_edge.inputs import previews
from motorwatch_edge.inputs.collector import Decoder
from motorwatch_edge.inputs.feed import Protocol
from motorwatch_edge.inputs.mapping.decoder import MappingDecoder
from motorwatch_edge.inputs.mapping.schema import Mapping
from motorwatch_edge.inputs.message import Message


class MappedProtocol(Mapping, Protocol):
    """A subclass adds how the messages come, and its `presets`."""

    preset: str | None = Field(None, description="It gives the settings that are not given here.")

    @model_validator(mode="before")
    @classmethod
    def _fill_in_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not isinstance(preset := given.get("preset"), str) or not preset:
            return given
        if preset not in cls.presets:
            raise InputError(f"preset: {preset!r:.80} is none of {', '.join(cls.presets)}")
        return {**cls.presets[preset], **given}

    @model_validator(mode="after")
    def _makes_a_decoder(self) -> Self:
        self.decoder()
        return self

    def decoder(self, is_trial: bool = False) -> Decoder:
        """Keep it from message to message, since it remembers what each node sent last."""
        return MappingDecoder(self, is_trial)

    def preview(self, topic: str, payload: bytes) -> LastMessage:
        topic = topic or re.sub("[+#]", "example", self.topic)
        return previews.preview(Message(topic, payload), self.decoder(is_trial=True))

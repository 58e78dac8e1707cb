"""The settings of a mapping, as users write them. `decoder.py` checks that they make sense."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from motorwatch_core import limits
from motorwatch_edge.inputs.mapping.quality import GOOD
from motorwatch_edge.inputs.mqtt.settings import TopicFilter
from motorwatch_edge.inputs.scaling import Scaling


def _joined(words: Any) -> Any:
    """A list such as `[0, true]` is taken too."""
    if isinstance(words, list):
        return " ".join("null" if word is None else str(word).lower() for word in words)
    return words


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda given: {key: given} if isinstance(given, str) else given)


Text = Annotated[str, Field(max_length=limits.MAX_PATH_LENGTH)]
Words = Annotated[Text, BeforeValidator(_joined)]


class MappedField(Scaling):
    path: Text = Field(description="Where the value is, in JMESPath. @ is the whole payload.")
    rate: float | Text | None = Field(
        None,
        union_mode="left_to_right",
        description="This makes it a waveform: its samples a second, or the path of that.",
    )
    rpm: Text = Field("", description="The path of the shaft's speed during a waveform.")
    axes: Words = Field("", description="The axes that its list holds, such as x y z.")


class MappedTag(Scaling):
    field: Text = Field(description="What the tag measures, such as temperature.")
    node: Text = Field("", description="The node that it belongs to, if not the mapping's.")
    point: Text = Field("", description="Where it is measured, if not at the mapping's point.")


class Mapping(BaseModel):
    topic: TopicFilter = Field(
        "#", description="The topics to read. + is any one level, and # all further ones."
    )
    node: Text = Field(
        description="The device: {1} for the topic's first wildcard, {a.path} in the payload, or a name."
    )
    point: Text = Field("", description="Where on the machine it measures, written like the node.")
    axis: Text = Field("", description="The axis or the phase that it measures, written like the node.")
    records: Text = Field("", description="The path of a list of records, each of which is mapped by itself.")
    when: Text = Field("", description="A condition, such as type == 'motor'. Others are passed over.")
    time: Text = Field("", description="The path of the time: a date, or epoch s, ms, µs or ns.")
    timezone: Text = Field("", description="The zone of a time that names none, such as Europe/Berlin.")
    quality: Text = Field("", description="The path of a flag that says whether the values are good.")
    good: Words = Field(GOOD, description="The values of that flag which mean good.")
    fields: dict[Text, Annotated[MappedField, _short_for("path")]] = Field(
        min_length=1,
        max_length=limits.MAX_MAPPING_FIELDS,
        description="What to read, by name. {2} or {Tag} takes the name from the message, and * every key.",
    )
    tags: dict[Text, Annotated[MappedTag, _short_for("field")]] = Field(
        {},
        max_length=limits.MAX_MAPPING_TAGS,
        description="The field for each name that messages give. If any are listed, no others are read.",
    )

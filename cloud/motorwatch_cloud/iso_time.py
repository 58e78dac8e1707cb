"""The type of a time that is held as epoch seconds, and written as ISO 8601."""

from typing import Annotated

from pydantic import PlainSerializer, WithJsonSchema

from motorwatch_core.data.times import iso

Time = Annotated[float, PlainSerializer(iso), WithJsonSchema({"type": "string", "format": "date-time"})]

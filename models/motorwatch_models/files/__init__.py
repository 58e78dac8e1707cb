"""Users' files in, measurements out."""

from motorwatch_models.files.hints import Hints
from motorwatch_models.files.manifest import is_manifest, read_manifest
from motorwatch_models.files.source import Source, read_file

__all__ = ["Hints", "Source", "is_manifest", "read_file", "read_manifest"]

"""Errors whose message is meant for the user."""

from collections.abc import Iterator
from contextlib import contextmanager


class MotorwatchError(Exception):
    """Something that the user can mend. The message is one line that says how.

    A form shows the error beside its `field`. It shows `sentence` in place of a message that is written for
    a program or for the command line. In either, a field's name between backticks becomes its label.
    """

    def __init__(self, *message: object, field: str | None = None, sentence: str | None = None) -> None:
        super().__init__(*message)
        self.field, self.sentence = field, sentence


class InputError(MotorwatchError, ValueError):
    """A file, message or value that cannot be used as it is."""

    def within(self, place: str) -> "InputError":
        """Return the same error with its place, such as a file's name, before the message."""
        return InputError(f"{place}: {self}", field=self.field, sentence=self.sentence)


@contextmanager
def about(field: str) -> Iterator[None]:
    """Say that whatever goes wrong inside is to be mended in this field."""
    try:
        yield
    except MotorwatchError as error:
        error.field = field
        raise

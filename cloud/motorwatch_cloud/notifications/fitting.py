"""Shares alerts out among messages that a service can take. A message ends where an alert does."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from motorwatch_cloud.alerts.alerts import OPEN
from motorwatch_cloud.notifications import wording
from motorwatch_cloud.notifications.messages import SentEvent, Text
from motorwatch_cloud.notifications.wording import Detail
from motorwatch_core.data import display

# The first of these that needs no more than so many messages is used. More would bury a chat.
_MOST_MESSAGES: dict[Detail, int] = {"full": 3, "link": 5, "headline": 5}


class Share(NamedTuple):
    events: Sequence[SentEvent]
    detail: Detail


class Fitter(NamedTuple):
    fits: Callable[[Text], bool]
    pages_url: str

    def shares(self, events: Sequence[SentEvent], always_full: bool) -> list[Share]:
        """Each event is of another alert. The most pressing come first, and any left over are counted."""
        events = sorted(events, key=lambda one: (one.alert.state not in OPEN, not wording.is_urgent(one)))
        if always_full:
            return list(self._packed(events, "full"))
        for detail, most in _MOST_MESSAGES.items():
            shares = list(islice(self._packed(events, detail), most + 1))
            if len(shares) <= most:
                return shares
        named = shares[: most - 1]
        return [*named, Share(events[sum(len(share.events) for share in named) :], "count")]

    def text(self, share: Share) -> Text:
        """An alert that is too long for a message of its own keeps its headline and its link."""
        text = wording.of_alerts(*share, self.pages_url)
        if share.detail == "full" and not self.fits(text):
            text = wording.of_alerts(share.events, "link", self.pages_url)
            if self.fits(with_evidence := _with_evidence(text, share.events[0])):
                return with_evidence
        return self.shortened(text, "title")

    def shortened(self, text: Text, first: str) -> Text:
        """Cut what is too long, beginning with the field `first`, and mark the cut."""
        for field in (first, *Text._fields):
            while not self.fits(text) and len(words := getattr(text, field)) > len("x..."):
                text = text._replace(**{field: words[: len(words) * 19 // 20 - 3].rstrip() + "..."})
        return text

    def _packed(self, events: Sequence[SentEvent], detail: Detail) -> Iterator[Share]:
        held: list[SentEvent] = []
        for event in events:
            if held and not self.fits(wording.of_alerts([*held, event], detail, self.pages_url)):
                yield Share(held, detail)
                held = []
            held.append(event)
        if held:
            yield Share(held, detail)


def _with_evidence(text: Text, event: SentEvent) -> Text:
    return Text(text.title, f"{display.text(event.alert.evidence['summary'])}\n{text.body}")

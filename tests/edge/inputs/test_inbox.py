from motorwatch_edge.inputs.inbox import Inbox


def test_a_client_that_has_filled_its_share_of_the_inbox_leaves_room_for_others():
    inbox, queued = Inbox(), 0
    while inbox.has_room("flood"):
        inbox.put("input", ["message"], 0, list, "flood")
        queued += 1
    assert inbox.has_room("steady")
    assert len(inbox.take()["input"]) == queued < 10_000
    assert inbox.has_room("flood")

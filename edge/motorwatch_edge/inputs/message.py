"""What an input hands to its decoder. A protocol other than MQTT fills in only the first two fields."""

import msgspec


class Message(msgspec.Struct, gc=False):
    topic: str  # For another protocol, this says where it came from.
    payload: bytes
    retained: bool = False  # The broker repeats such an old message to each new subscription.
    refusal: str = ""  # This says why the broker let it go no further. It is only listed.
    unread_login: str = ""  # A device has this login, whose inputs do not read the topic. No other may.
    dropped: int = 0  # It stands for so many messages that the broker has dropped, and is only listed.
    packet_id: int = 0  # It is 0 at QoS 0.
    redelivered: bool = False  # This is the DUP flag: its acknowledgement may have been lost.
    continues: bool = False  # The broker has kept the session, so nothing before it at QoS 1 has been missed.

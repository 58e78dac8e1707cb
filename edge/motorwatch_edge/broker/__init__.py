"""The broker that `serve` runs when it is given none: MQTT 3.1.1 and 5, with no session past its connection.

It acknowledges a message only once that is committed, which a broker apart from the store cannot do.
"""

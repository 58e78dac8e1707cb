"""The MQTT input: its topics, its replies, and the clients that read another broker."""

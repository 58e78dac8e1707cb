"""An edge's outbox, and its link to the cloud."""

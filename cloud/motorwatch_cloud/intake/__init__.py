"""The one way in which batches reach the store, from this process or from an edge."""

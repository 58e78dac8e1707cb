"""What Prometheus can scrape of the intake and the outbox."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)

received = Counter("motorwatch_received", "Readings and waveforms that were decoded.")
stored = Counter("motorwatch_stored", "Readings and waveforms that were committed.")
duplicates = Counter("motorwatch_duplicates", "Readings and waveforms that had been committed before.")
rejected = Counter("motorwatch_rejected", "Records that were refused.", ["reason"])
lag = Histogram("motorwatch_lag_seconds", "From a batch's first arrival to its commit.", buckets=_SECONDS)
inference = Histogram("motorwatch_inference_seconds", "Judging one batch.", buckets=_SECONDS)
outbox = Gauge("motorwatch_outbox_batches", "Batches that the cloud does not have yet.", ["state"])

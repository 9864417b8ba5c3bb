"""Prometheus metrics. Every label takes its values from a fixed set, never from a request."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 45)

REQUESTS = Counter("ctvae_requests", "Requests answered, by HTTP status.", ["route", "code"])
REQUEST_SECONDS = Histogram("ctvae_request_seconds", "Time to answer a request.", ["route"], buckets=_SECONDS)
QUEUE_DEPTH = Gauge("ctvae_queue_depth", "Sentences times grades waiting for a worker.")
QUEUE_WAIT = Histogram("ctvae_queue_wait_seconds", "Time that a sentence waited for a worker.", buckets=_SECONDS)
BATCH_SIZE = Histogram("ctvae_batch_size", "Sentences times grades in a batch.", buckets=(1, 2, 4, 8, 16, 32, 64, 128))
CACHE_LOOKUPS = Counter("ctvae_cache_lookups", "Cache lookups.", ["result"])
RESULTS = Counter("ctvae_results", "Rewrites, cached or not, by status.", ["attribute", "status"])
GRADE_ERROR = Histogram(
    "ctvae_grade_error",
    "Distance of a rewrite from its grade; for a ceiling, only the excess.",
    ["attribute"],
    buckets=(0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 8),
)
WORKER_RESTARTS = Counter("ctvae_worker_restarts", "Worker processes started in place of one that was lost.")
WORKERS_READY = Gauge("ctvae_workers_ready", "Workers that are loaded and warm.")

CACHE_HITS, CACHE_MISSES, CACHE_ERRORS = (CACHE_LOOKUPS.labels(result) for result in ("hit", "miss", "error"))

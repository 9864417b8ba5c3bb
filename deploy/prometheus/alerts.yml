# Examples: set the thresholds from your own traffic. Probes and scrapes are left out of the ratios, which they would dilute.
groups:
  - name: ctvae
    rules:
      - alert: CtvaeDown
        expr: absent(up{job="ctvae"} == 1)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No replica answers a scrape.

      - alert: CtvaeNoWorker
        expr: ctvae_workers_ready == 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: A replica has no ready worker. Its log has the cause.

      - alert: CtvaeWorkerRestarts
        expr: increase(ctvae_worker_restarts_total[15m]) > 2
        labels: {severity: ticket}
        annotations:
          summary: Workers keep dying. Look first at the memory limit.

      - alert: CtvaeErrors
        expr: |
          sum(rate(ctvae_requests_total{code="500"}[5m]))
            / sum(rate(ctvae_requests_total{route!~"/healthz|/readyz|/metrics"}[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Over 1% of requests fail with a 500.

      - alert: CtvaeOverloaded
        expr: |
          sum(rate(ctvae_requests_total{code=~"503|504", route!="/readyz"}[5m]))
            / sum(rate(ctvae_requests_total{route!~"/healthz|/readyz|/metrics"}[5m])) > 0.05
        for: 10m
        labels: {severity: page}
        annotations:
          summary: Over 5% of requests are refused or miss their deadline. Add replicas.

      - alert: CtvaeSlowQueue
        expr: histogram_quantile(0.95, sum by (le) (rate(ctvae_queue_wait_seconds_bucket[5m]))) > 5
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: One sentence in twenty waits over 5 seconds for a worker.

      - alert: CtvaeCacheErrors
        expr: |
          sum(rate(ctvae_cache_lookups_total{result="error"}[5m])) / sum(rate(ctvae_cache_lookups_total[5m])) > 0.1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Redis is failing. Requests succeed, but repeats are computed again.

      - alert: CtvaeGradesMissed
        expr: |
          sum by (attribute) (rate(ctvae_results_total{status="approximate"}[1h]))
            / sum by (attribute) (rate(ctvae_results_total[1h])) > 0.5
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: Most {{ $labels.attribute }} results miss their grade. The traffic may not suit the model.

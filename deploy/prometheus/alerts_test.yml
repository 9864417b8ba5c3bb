# promtool test rules alerts_test.yml
rule_files: [alerts.yml]

tests:
  - name: a healthy service raises nothing, even while a replica that starts fails its probes
    interval: 1m
    input_series:
      - {series: 'up{job="ctvae", instance="a"}', values: 1x60}
      - {series: 'up{job="ctvae", instance="b"}', values: 0x60}
      - {series: ctvae_workers_ready, values: 1x57 0 0 0}
      - {series: ctvae_worker_restarts_total, values: 0x55 1x4}
      - {series: 'ctvae_requests_total{route="/rewrite", code="200"}', values: 0+100x60}
      - {series: 'ctvae_requests_total{route="/rewrite", code="422"}', values: 0+50x60}
      - {series: 'ctvae_requests_total{route="/rewrite", code="500"}', values: 0+1x60}
      - {series: 'ctvae_requests_total{route="/rewrite", code="503"}', values: 0+1x60}
      - {series: 'ctvae_requests_total{route="/readyz", code="503"}', values: 0+30x60}
      - {series: 'ctvae_queue_wait_seconds_bucket{le="1"}', values: 0+99x60}
      - {series: 'ctvae_queue_wait_seconds_bucket{le="10"}', values: 0+100x60}
      - {series: 'ctvae_queue_wait_seconds_bucket{le="+Inf"}', values: 0+100x60}
      - {series: 'ctvae_cache_lookups_total{result="miss"}', values: 0+100x60}
      - {series: 'ctvae_cache_lookups_total{result="error"}', values: 0+1x60}
      - {series: 'ctvae_results_total{attribute="sentiment", status="rewritten"}', values: 0+80x60}
      - {series: 'ctvae_results_total{attribute="sentiment", status="approximate"}', values: 0+20x60}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1h
        exp_samples: []

  - name: each fault raises its alert, however many probes succeed
    interval: 1m
    input_series:
      - {series: 'up{job="ctvae"}', values: 0x60}
      - {series: ctvae_workers_ready, values: 0x60}
      - {series: ctvae_worker_restarts_total, values: 0+1x60}
      - {series: 'ctvae_requests_total{route="/healthz", code="200"}', values: 0+9000x60}
      - {series: 'ctvae_requests_total{route="/rewrite", code="200"}', values: 0+100x60}
      - {series: 'ctvae_requests_total{route="/rewrite", code="500"}', values: 0+2x60}
      - {series: 'ctvae_requests_total{route="/rewrite", code="503"}', values: 0+4x60}
      - {series: 'ctvae_requests_total{route="/rewrite", code="504"}', values: 0+4x60}
      - {series: 'ctvae_queue_wait_seconds_bucket{le="1"}', values: 0+50x60}
      - {series: 'ctvae_queue_wait_seconds_bucket{le="10"}', values: 0+100x60}
      - {series: 'ctvae_queue_wait_seconds_bucket{le="+Inf"}', values: 0+100x60}
      - {series: 'ctvae_cache_lookups_total{result="error"}', values: 0+100x60}
      - {series: 'ctvae_results_total{attribute="sentiment", status="approximate"}', values: 0+20x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="CtvaeDown"}', value: 1}
          - {labels: '{alertname="CtvaeNoWorker"}', value: 1}
          - {labels: '{alertname="CtvaeWorkerRestarts"}', value: 1}
          - {labels: '{alertname="CtvaeErrors"}', value: 1}
          - {labels: '{alertname="CtvaeOverloaded"}', value: 1}
          - {labels: '{alertname="CtvaeSlowQueue"}', value: 1}
          - {labels: '{alertname="CtvaeCacheErrors"}', value: 1}
          - {labels: '{alertname="CtvaeGradesMissed"}', value: 1}

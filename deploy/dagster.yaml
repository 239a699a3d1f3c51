# The Dagster instance of a cluster. `deploy/service` gives the variables their defaults.
storage:
  postgres:
    postgres_url: {env: CATALOG_POSTGRES_URL}

run_launcher:
  module: pipeline.orchestration.cluster
  class: WatchfulLauncher
  config:
    broker: {env: CATALOG_REDIS_URL}
    backend: {env: CATALOG_REDIS_URL}

run_queue:
  max_concurrent_runs: {env: CATALOG_RUNS}
  tag_concurrency_limits:
    - {key: catalog/background, limit: 1}
  dequeue_interval_seconds: 1

run_monitoring:
  enabled: true
  poll_interval_seconds: 10
  start_timeout_seconds: 180

# A run that lost its worker is tried again. A dataset that failed its checks is not.
run_retries:
  enabled: true
  max_retries: 3
  retry_on_asset_or_op_failure: false

sensors: {use_threads: true, num_workers: 4}
retention:
  sensor:
    purge_after_days: {skipped: 1, failure: 30, success: -1}
telemetry: {enabled: false}
nux: {enabled: false}

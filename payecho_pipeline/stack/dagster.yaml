# PayEcho copies this file to <home>/dagster/. Edit that copy: once changed, it is never overwritten.
storage:
  postgres:
    postgres_url:
      env: PAYECHO_DAGSTER_DATABASE_URL

telemetry:
  enabled: false

# Dagster's default launcher cannot tell that a run's process was killed. Without a cap it stays STARTED for ever.
run_monitoring:
  enabled: true
  max_runtime_seconds: 21600
  poll_interval_seconds: 60

# Only the scheduled night asks for retries.
run_retries:
  enabled: true

# By default a tick that fails, as when Postgres restarts, loses its night.
scheduler:
  module: dagster._core.scheduler
  class: DagsterDaemonScheduler
  config:
    max_tick_retries: 3

# The default writes each step's output below the home, and never deletes it.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

# The sensors tick all day, and nearly always skip.
retention:
  schedule:
    purge_after_days: 90
  sensor:
    purge_after_days:
      skipped: 2
      failure: 30
      success: 30

freshness:
  enabled: true

# Puts PayEcho's progress and warnings into each run's log.
python_logs:
  managed_python_loggers: [payecho_pipeline]
  python_log_level: INFO

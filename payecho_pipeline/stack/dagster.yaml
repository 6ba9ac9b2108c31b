# PayEcho copies this file to <home>/dagster/. Edit that copy: once changed, it is never overwritten.
storage:
  postgres:
    postgres_url:
      env: PAYECHO_DAGSTER_DATABASE_URL

telemetry:
  enabled: false

# Without a cap, a run whose process was killed stays STARTED and keeps its pool slot for ever.
run_monitoring:
  enabled: true
  max_runtime_seconds: 21600
  free_slots_after_run_end_seconds: 60
  poll_interval_seconds: 60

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

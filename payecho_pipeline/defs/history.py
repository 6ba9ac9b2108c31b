"""What Dagster's history says of the runs."""

import dagster as dg

from payecho_pipeline.defs.jobs import nightly

_Status = dg.DagsterRunStatus


def night_failure(instance: dg.DagsterInstance) -> str | None:
    """Why the last night failed, if it did. A failure that Dagster is about to retry does not count yet."""
    ended = dg.RunsFilter(job_name=nightly.name, statuses=[_Status.SUCCESS, _Status.FAILURE])
    runs = instance.get_runs(ended, limit=10)
    run = next((run for run in runs if run.tags.get("dagster/will_retry") != "true"), None)
    if run is None or run.is_success:
        return None
    failures = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.STEP_FAILURE)
    # Not the error's text, which can quote customers' data.
    where = f" in the step {failures[0].step_key}" if failures else ""
    return f"The night of {run.tags.get('dagster/partition')} failed{where}. See run {run.run_id} in Dagster's UI."


def fail_orphans() -> None:
    """Before the daemon starts. The runs of the one before died with it, which Dagster would learn only hours later."""
    with dg.DagsterInstance.get() as instance:
        for run in instance.get_runs(dg.RunsFilter(statuses=[_Status.STARTING, _Status.STARTED])):
            if run.remote_job_origin:  # Not one of `payecho run`, which may be alive.
                instance.report_run_failed(run, "PayEcho was restarted during this run.")

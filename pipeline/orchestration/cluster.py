"""Celery's side of a cluster: the workers' app, and a launcher that notices when a worker is gone."""

import os

import dagster as dg
from dagster._core.launcher import CheckRunHealthResult, WorkerStatus
from dagster_celery.launcher import CeleryRunLauncher
from dagster_celery.make_app import make_app
from dagster_celery.tags import DAGSTER_CELERY_TASK_ID_TAG
from dagster_celery.tasks import create_execute_job_task

_ANSWER_SECONDS = 5


class WatchfulLauncher(CeleryRunLauncher):
    """The stock launcher trusts the task's recorded state, which stays STARTED for ever when its machine dies."""

    def check_run_worker_health(self, run: dg.DagsterRun) -> CheckRunHealthResult:
        task = self.celery.AsyncResult(run.tags[DAGSTER_CELERY_TASK_ID_TAG])
        if task.state == "STARTED" and (worker := (task.info or {}).get("hostname")):
            ask = self.celery.control.inspect([worker], timeout=_ANSWER_SECONDS, limit=1)
            is_running = any(task.id in (ask.query_task(task.id) or {}).get(worker, {}) for _ in range(2))
            if not is_running and task.state == "STARTED":
                return CheckRunHealthResult(WorkerStatus.FAILED, f"The worker {worker} is gone.")
        return super().check_run_worker_health(run)


app = make_app({"broker": os.environ.get("CATALOG_REDIS_URL"), "backend": os.environ.get("CATALOG_REDIS_URL")})
app.conf.update(
    task_track_started=True,
    result_extended=True,  # Records which worker did a run.
    result_expires=30 * 24 * 3600,
    # A run that waits inside a busy worker would be lost with it.
    worker_disable_prefetch=True,
    worker_prefetch_multiplier=1,
    # A fresh process for each run sees the schemas as they are now.
    worker_max_tasks_per_child=1,
)
create_execute_job_task(app)

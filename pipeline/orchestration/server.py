"""Starts and stops Dagster's webserver and daemon for `catalog dev`."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

import dagster as dg
import psutil
import yaml
from filelock import FileLock, Timeout

from pipeline.browse.server import serving
from pipeline.orchestration.keys import BACKGROUND_TAG
from pipeline.support.errors import CatalogError
from pipeline.support.places import parse_local
from pipeline.support.settings import Settings, cores, local_folder
from pipeline.support.text import quoted

HOST = "127.0.0.1"
_LOCATION = "dataset-catalog"
_HEADING = "# Written by `catalog dev` at each start. Delete this line to keep your own edits.\n"
_STOP_SECONDS = 8
_RELAY_DELAY_SECONDS = 0.25


def serve(settings: Settings, port: int, say: Callable[[str], None]) -> None:
    """Returns once Ctrl-C or SIGTERM has stopped every process."""
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise CatalogError(f"port {port}", os.strerror(error.errno or 0), "Choose another with --port.") from None
    try:
        dg.ScheduleDefinition(name="probe", cron_schedule=settings.cron, job_name="probe")
    except dg.DagsterInvalidDefinitionError:
        fault = f"expected five cron fields, found {quoted(settings.cron)}"
        raise CatalogError("CATALOG_CRON", fault, f"The default is {quoted(Settings.cron)}.") from None
    home = parse_local(os.environ.get("DAGSTER_HOME") or local_folder(settings.out) / ".dagster")
    try:
        with FileLock(home / "catalog-dev.lock", timeout=0), serving(settings, port + 1, 0) as browser_url:
            _configure(home)
            _fail_cut_off_runs(home)
            say(f"Starting Dagster at http://{HOST}:{port}/assets (Ctrl-C stops it)")
            say(f"To look at the datasets and listen to them: {browser_url}")
            _supervise(replace(settings, browser_url=browser_url), home, port, say)
    except Timeout:
        raise CatalogError(
            home, "another `catalog dev` uses this folder", "Stop it, or choose another --out."
        ) from None


def _configure(home: Path) -> None:
    module = {
        "module_name": "pipeline.orchestration.standalone",
        "location_name": _LOCATION,
        "working_directory": str(home),
    }
    (home / "catalog-workspace.yaml").write_text(yaml.safe_dump({"load_from": [{"python_module": module}]}))
    config = home / "dagster.yaml"
    if config.exists() and not config.read_text().startswith(_HEADING):
        return
    slots = max(2, cores())
    queue = {
        "max_concurrent_runs": slots,
        "tag_concurrency_limits": [{"key": BACKGROUND_TAG, "limit": slots // 2}],
        "dequeue_interval_seconds": 1,
        "dequeue_use_threads": True,
    }
    instance_config = {
        "telemetry": {"enabled": False},
        "nux": {"enabled": False},
        "python_logs": {"python_log_level": "INFO"},
        "run_queue": queue,
        "run_retries": {"enabled": True, "max_retries": 2, "retry_on_asset_or_op_failure": False},
        "sensors": {"use_threads": True, "num_workers": 4},
        "retention": {"sensor": {"purge_after_days": {"skipped": 1, "failure": 30, "success": -1}}},
    }
    config.write_text(_HEADING + yaml.safe_dump(instance_config))


def _fail_cut_off_runs(home: Path) -> None:
    """Runs that died with the last start would hold their slots for ever. Other projects may share the instance."""
    under_way = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
    try:
        instance = dg.DagsterInstance.from_config(str(home))
    except (dg.DagsterError, yaml.YAMLError) as error:
        raise CatalogError(home / "dagster.yaml", " ".join(str(error).split()), "Mend it, or delete it.") from None
    with instance:
        for run in instance.get_runs(dg.RunsFilter(statuses=under_way)):
            if run.remote_job_origin and run.remote_job_origin.location_name == _LOCATION:
                instance.report_run_failed(run, "`catalog dev` stopped during this run.")


def _supervise(settings: Settings, home: Path, port: int, say: Callable[[str], None]) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # A script's background job inherits SIGINT ignored.
        signal.signal(stop, signal.default_int_handler)
    quiet = ["-W", "ignore:Function `dev_command`"]  # Its successor, `dg dev`, needs another package and a project.
    options = ["--workspace", "catalog-workspace.yaml", "--host", HOST, "--port", str(port), "--log-level", "warning"]
    env = os.environ | settings.to_env() | {"DAGSTER_HOME": str(home), "DAGSTER_DISABLE_TELEMETRY": "1"}
    # Started from `home`, so that a folder of the user's named `pipeline` is not imported for ours.
    command = [sys.executable, *quiet, "-m", "dagster", "dev", *options]
    dagster = subprocess.Popen(command, cwd=home, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    stopping = threading.Event()
    relay = threading.Thread(target=_relay, args=[dagster.stdout, stopping], daemon=True)
    relay.start()
    family: set[psutil.Process] = set()
    try:
        while dagster.poll() is None:
            # Remembered as they appear: a run outlives the server that started it, and is then nobody's child.
            family = {process for process in family if process.is_running()} | set(psutil.Process().children(True))
            for _ in range(10):
                time.sleep(0.2)  # A signal that reaches another thread would not end one long sleep.
        relay.join(1)
        raise CatalogError("catalog dev", "Dagster stopped by itself", "Its own message is above.")
    except KeyboardInterrupt:
        stopping.set()
        with suppress(OSError):  # After SIGHUP there is no terminal.
            say("Stopping Dagster")
    finally:
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(stop, signal.SIG_IGN)
        family |= set(psutil.Process().children(True))
        dagster.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            dagster.wait(_STOP_SECONDS)
        for process in family | set(psutil.Process().children(True)):
            with suppress(psutil.NoSuchProcess):
                process.kill()  # The store is safe against it, and the next start retries the run.


def _relay(output: IO[bytes], stopping: threading.Event) -> None:
    """Shows what Dagster says, until Ctrl-C, which each of its processes may answer with a traceback."""
    while said := os.read(output.fileno(), 1 << 16):
        if not stopping.wait(_RELAY_DELAY_SECONDS):  # They may hear Ctrl-C before this process does.
            with suppress(OSError):  # Dagster would block if nobody read on.
                os.write(sys.stderr.fileno(), said)

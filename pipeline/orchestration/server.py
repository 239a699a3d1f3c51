"""Starts Dagster's webserver and daemon for `catalog dev`."""

import os
import signal
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import yaml

from pipeline.errors import CatalogError
from pipeline.settings import Settings, cores

HOST = "127.0.0.1"
_HEADING = "# Written by `catalog dev` at each start. Delete this line to keep your own edits.\n"


def serve(settings: Settings, port: int, say: Callable[[str], None]) -> NoReturn:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise CatalogError(f"port {port}", os.strerror(error.errno or 0), "Choose another with --port.") from None
    home = Path(os.environ.get("DAGSTER_HOME") or settings.out / ".dagster").expanduser().absolute()
    home.mkdir(parents=True, exist_ok=True)
    config = home / "dagster.yaml"
    if not config.exists() or config.read_text().startswith(_HEADING):
        config.write_text(_HEADING + yaml.safe_dump(_instance_config()))
    workspace = home / "catalog-workspace.yaml"
    module = {"module_name": "pipeline.definitions", "location_name": "dataset-catalog", "working_directory": str(home)}
    workspace.write_text(yaml.safe_dump({"load_from": [{"python_module": module}]}))
    say(f"Starting Dagster at http://{HOST}:{port}. Ctrl-C stops it.")
    # Dagster turns SIGTERM into SIGINT, which a script's background job would inherit as ignored.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    env = os.environ | settings.to_env() | {"DAGSTER_HOME": str(home), "DAGSTER_DISABLE_TELEMETRY": "1"}
    os.chdir(home)  # A folder of the user's named `pipeline` must not be imported for ours.
    command = ["-m", "dagster", "dev", "--workspace", str(workspace), "--host", HOST, "--port", str(port)]
    os.execve(sys.executable, [sys.executable, *command, "--log-level", "warning"], env)


def _instance_config() -> dict[str, object]:
    runs = max(2, cores())
    return {
        "telemetry": {"enabled": False},
        "concurrency": {
            "runs": {
                "max_concurrent_runs": runs,
                "tag_concurrency_limits": [{"key": "catalog/background", "limit": runs // 2}],
            }
        },
        "run_coordinator": {
            "module": "dagster.core.run_coordinator",
            "class": "QueuedRunCoordinator",
            "config": {"dequeue_interval_seconds": 1},
        },
        "sensors": {"use_threads": True, "num_workers": 4},
        "retention": {"sensor": {"purge_after_days": {"skipped": 1, "failure": 30, "success": -1}}},
    }

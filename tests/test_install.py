"""The built package, away from the checkout."""

import os
import shutil
import subprocess
import sys

from tests.support import REPO


def test_the_wheel_ingests_loads_its_definitions_and_holds_the_browsers_files(project):
    site = project.home / "site"
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", project.home], cwd=REPO, check=True
    )
    shutil.unpack_archive(next(project.home.glob("*.whl")), site, "zip")
    script = (
        "from importlib.metadata import distribution; import pipeline.definitions as it; "
        "print(it.__file__, len(it.defs.resolve_all_asset_keys())); "
        "distribution('dataset-catalog').entry_points['catalog'].load()()"
    )
    env = os.environ | {"PYTHONPATH": str(site)}
    project.add_examples("example-index")
    done = subprocess.run(
        [sys.executable, "-c", script, "ingest"], cwd=project.home, env=env, capture_output=True, text=True
    )
    assert done.stdout.startswith(f"{site}/pipeline/definitions.py 3\n"), done.stderr
    assert set(project.versions("example-index")) == {"train", "test"}
    for folder in ("pipeline/browse/templates", "pipeline/browse/static"):
        assert sorted(os.listdir(site / folder)) == sorted(os.listdir(REPO / folder))

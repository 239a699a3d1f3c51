"""The sensors, the schedule and the assets, with data and output in a bucket."""

import dagster as dg
import pytest

from benchmarks.proxy import Spoil
from pipeline import CatalogError
from pipeline.orchestration import arrivals
from tests.orchestration.deployment import Deployment

pytestmark = pytest.mark.slow


@pytest.fixture
def dagster(cloud):
    with dg.instance_for_test() as instance:
        yield Deployment(cloud.project, instance)


def test_an_upload_is_ingested_once_it_is_quiet_and_then_audited(cloud, bucket, dagster, monkeypatch):
    monkeypatch.setattr(arrivals, "LOOK_PAUSE_FACTOR", 0)
    monkeypatch.setattr(arrivals, "QUIET_SECONDS", 0)
    assert dagster.reload().tick("new_data") == {}
    bucket.put("data/set/clips/late.wav", "x")
    assert dagster.tick("new_data") == {}
    assert dagster.follow("new_data")["set"].success
    assert "audits/set" in dagster.settle()
    assert "_catalog.parquet" in bucket.names("out/")

    cloud.release("second")
    assert dagster.run(tags=dagster.schedule()["set"]).success
    assert cloud.texts() == ["second a", "second b", "second c"]
    dagster.settle()
    cloud.run("rollback", "set", 1)
    assert {"set", "/catalog"} <= set(dagster.settle())


def test_schemas_with_no_data_cost_no_requests(cloud, dagster, proxy):
    def requests():
        dagster.reload()
        proxy.requests.clear()
        for sensor in dagster.definitions.sensors:
            dagster.tick(sensor.name)
        return len(proxy.requests)

    alone = requests()
    dagster.cursors.clear()
    for number in range(10):
        cloud.project.add(name=f"idle{number}", index_file="m.csv")
    assert requests() == alone


@pytest.mark.parametrize("sensor", ["new_data", "after_ingest", "schema_reload"])
def test_a_tick_fails_while_the_bucket_is_denied(dagster, proxy, sensor):
    dagster.reload()
    proxy.meddle = lambda request: Spoil.DENIED
    with pytest.raises(CatalogError, match="access is denied"):
        dagster.tick(sensor)

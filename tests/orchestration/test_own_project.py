"""The definitions inside a user's project."""

import dagster as dg
import pandas as pd
import pyarrow as pa
import pytest

import pipeline
from pipeline.orchestration.location import build_definitions
from pipeline.orchestration.resources import CatalogResource
from pipeline.support.settings import Settings
from tests.orchestration.deployment import documented, failure, key_of
from tests.support import write

pytestmark = pytest.mark.slow
SPLITS = {"a.tsv": "t\n1\n", "b.tsv": "t\n2\n3\n"}


def taking(annotation=pd.DataFrame, mapping=None, **options):
    """A project whose asset `mine` returns the table that it was given."""

    @dg.asset(ins={"table": dg.AssetIn(key_of("set"), partition_mapping=mapping)}, **options)
    def mine(table: annotation):
        return table

    return dg.Definitions([mine], resources={"io_manager": dg.InMemoryIOManager()}, executor=dg.in_process_executor)


def given(result):
    return result.output_for_node("mine")


def test_an_asset_gets_the_whole_table_in_the_run_that_first_publishes_it(project, dagster):
    project.add({"m.csv": "t,split\n1,a\n2,b\n"})
    result = dagster.reload(taking()).run("set", "/mine", tags=dagster.schedule()["set"])
    assert given(result).equals(pipeline.read("set", project.out))


def test_an_asset_gets_the_partitions_that_dagster_has_not_heard_of(project, dagster):
    project.add({"m.csv": "t,split\n1,a\n2,b\n"}).run("ingest")
    dagster.instance.add_dynamic_partitions("splits_set", ["a"])
    assert given(dagster.reload(taking(pa.Table)).run("/mine"))["t"].to_pylist() == [1, 2]
    only_a = taking(mapping=dg.SpecificPartitionsPartitionMapping(["a"]))
    assert given(dagster.reload(only_a).run("/mine"))["t"].tolist() == [1]


def test_a_partitioned_asset_gets_its_partition(project, dagster):
    project.add(SPLITS, root_strategy="multi_split", splits=["a", "b"])
    dagster.reload(taking(partitions_def=dg.StaticPartitionsDefinition(["a", "b"]))).run()
    assert given(dagster.run("set", "/mine", partition_key="b"))["t"].tolist() == [2, 3]


def test_part_of_a_table_is_never_given_for_the_whole(project, dagster):
    project.add(SPLITS, root_strategy="multi_split", splits=["a", "b"])
    step, message = failure(dagster.reload(taking()).run("set", "/mine", partition_key="a"))
    assert step == "mine"
    assert "lacks partition 'b'" in message


def test_a_table_whose_schema_was_deleted_can_still_be_read(project, dagster):
    @dg.asset(deps=[key_of("set")])
    def first_version(catalog: CatalogResource):
        return len(catalog.read("set", version=1))

    project.add({"m.csv": "t\n1\n"}).run("ingest")
    project.schema.unlink()
    result = dagster.reload(taking(), dg.Definitions([first_version])).run("/mine", "/first_version")
    assert given(result)["t"].tolist() == [1]
    assert result.output_for_node("first_version") == 1
    assert dagster.definitions.load_asset_value(key_of("set"))["t"].tolist() == [1]


@pytest.mark.filterwarnings("ignore")  # Dagster warns of its own use of its beta features.
def test_the_documented_component(project):
    project.add_examples("example-index")
    write(project.home, {"defs/catalog/defs.yaml": documented("yaml"), "defs/__init__.py": ""})
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(project.home)
        definitions = dg.ComponentTree.from_module(__import__("defs"), project.home).build_defs()
    assert dg.materialize([definitions.resolve_assets_def(key_of("example-index"))]).success
    assert set(project.versions("example-index")) == {"train", "test"}


def job_with_a_process_for_each_op():
    job = dg.define_asset_job("ingest", [key_of("set")], executor_def=dg.multiprocess_executor)
    definitions = dg.Definitions.merge(build_definitions(Settings.from_env()), dg.Definitions(jobs=[job]))
    return definitions.resolve_job_def("ingest")


@pytest.mark.exhaustive
def test_a_process_for_each_op(project, dagster, monkeypatch):
    project.add({"m.csv": "t,split\n1,a\n2,b\n"})
    for name, value in project.settings.to_env().items():
        monkeypatch.setenv(name, value)
    with dg.execute_job(dg.reconstructable(job_with_a_process_for_each_op), dagster.instance) as result:
        assert result.success
    assert pipeline.read("set", project.out)["t"].tolist() == [1, 2]
    assert list(project.out.glob(".work/set/runs/*")) == []

import dagster as dg
import pytest

from tests.orchestration.deployment import Deployment


@pytest.fixture
def dagster(project):
    with dg.instance_for_test() as instance:
        yield Deployment(project, instance)

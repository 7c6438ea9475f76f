import gc
import os

import pytest
from hypothesis import settings

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # No test may use the network.

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


def pytest_collection_finish():
    """The modules never become garbage, so the collector need not search them again."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def no_worker_processes():
    """Spies and planted faults exist only in this process. `test_worker_pool.py` starts its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("skewsvm.comparison.running.local.process_count", lambda runner, jobs: 0)
        yield

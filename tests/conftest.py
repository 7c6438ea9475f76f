import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def no_helper_processes():
    """Spies and planted faults exist only in this process. `test_helpers.py` hires its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("skewsvm.comparison.running.local.helper_count", lambda runner, tasks: 0)
        yield

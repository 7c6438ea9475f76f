import pytest

from skewsvm.streaming import sources


@pytest.fixture(autouse=True)
def short_partitions(monkeypatch):
    monkeypatch.setattr(sources, "_PARTITION_ROWS", 3_000)
    monkeypatch.setattr(sources, "_BATCH_CELLS", 20_000)

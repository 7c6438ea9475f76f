from types import SimpleNamespace

import pytest

from skewsvm.comparison.running import progress
from skewsvm.comparison.running.progress import show_progress


@pytest.mark.parametrize(("total", "resumed"), [(520, 0), (520, 400), (20, 0), (3, 0)])
def test_a_slow_start_does_not_inflate_a_studys_time_left(monkeypatch, total, resumed):
    clock, events = SimpleNamespace(monotonic=lambda: now), []
    now = 0.0
    monkeypatch.setattr(progress, "time", clock)
    tracker = progress.Tracker(events.append, total, resumed, None)
    for step in range(total - resumed):
        now = 30 + 0.1 * step
        tracker.extrapolate(1)
        tracker.report("comparing", steps=1)
    estimated = [event for event in events if event.remaining is not None]
    assert events[0].remaining is None
    assert len(estimated) > len(events) / 2
    for event in estimated:
        assert event.remaining == pytest.approx(0.1 * (total - event.done))


def test_a_log_gets_the_start_and_the_first_estimate_but_not_every_step(capsys):
    with show_progress() as listener:
        for done in range(90):
            remaining = 30.0 if done >= 50 else None
            listener(progress.Progress("comparing", done, 100, 0, None, done / 10, remaining))
    assert capsys.readouterr().err.splitlines() == [
        "Comparing methods: 0/100 steps",
        "Comparing methods: 50/100 steps, about 30 s left",
    ]

"""The content of ``study.json``. docs/study.md describes each key."""

from typing import Any, TypedDict

FORMAT = 1
PAGE, JSON, LATEX = "study.html", "study.json", "table.tex"
#: The level of every test.
ALPHA = 0.05


class Cell(TypedDict):
    """One method on one data set. With a `reason`, it has no figures."""

    fingerprint: str
    reason: str | None
    notes: list[str]
    params: list[dict[str, Any]]
    folds: dict[str, list[float]]


class SetFacts(TypedDict):
    rows: int
    columns: int
    target: str
    classes: int
    rarest_label: Any
    rarest_rows: int
    test_folds: int
    leaks: list[str]
    notes: list[str]
    methods: dict[str, Cell]


class Versus(TypedDict):
    """A method against the control, over the data sets."""

    wins: int
    ties: int
    losses: int
    mean_difference: float
    rank_sum_for: float
    statistic: float
    p_value: float
    holm_p_value: float


class Standing(TypedDict):
    mean: float
    mean_rank: float
    versus_control: Versus | None


class Friedman(TypedDict):
    statistic: float
    p_value: float
    iman_davenport_statistic: float | None
    iman_davenport_p_value: float


class Analysis(TypedDict):
    """One metric. `means` and `spreads` are by data set, then method; `ranking` is best first."""

    title: str
    higher_is_better: bool
    means: dict[str, dict[str, float]]
    spreads: dict[str, dict[str, float]]
    ranked_sets: list[str]
    ranking: dict[str, Standing]
    friedman: Friedman | None
    critical_difference: float | None


class StudyResults(TypedDict):
    format: int
    metric: str
    control: str
    methods: list[str]
    descriptions: dict[str, str]  # what each method is
    settings: dict[str, Any]
    sets: dict[str, SetFacts]
    unusable: dict[str, str]
    analyses: dict[str, Analysis]
    run: dict[str, Any]

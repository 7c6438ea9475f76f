"""The loop that all boosters share, and AdaBoost's rule for it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from skewsvm.core.arrays import Floats
from skewsvm.core.forms import Form
from skewsvm.core.threads import check_stop
from skewsvm.methods.base.settings import one_of
from skewsvm.methods.base.task import Fit, Task
from skewsvm.methods.ensembles.vote import Vote, ballot

#: An edge over chance that is only rounding: reweighting leaves the last member exactly none.
NO_EDGE = 1e-9
START = one_of("balanced", "uniform")


class Learner(Protocol):
    """A fitted learner. Its scores begin with those of the task's rows."""

    @property
    def scores(self) -> Floats: ...

    @property
    def form(self) -> Form: ...


class Step(NamedTuple):
    """A rule's verdict on a member: its vote weights, and what multiplies each row's share."""

    yes: float
    no: float
    factor: Floats
    is_last: bool = False


class Round(NamedTuple):
    member: Any
    yes: float
    no: float


#: Takes the task, the rows' shares D and a member's scores. None rejects the member.
Rule = Callable[[Task, Floats, Floats], Step | None]


def least_error(task: Task) -> float:
    """Half a row's share, 1 / (2 n): it stands in for an error of 0."""
    return 0.5 / max(sum(task.totals), len(task))


def starting_costs(task: Task, start: str = "balanced") -> Floats:
    """Costs that give each class half of the total or, if 'uniform', each row the same."""
    return task.by_class(1.0, task.ratio if start == "balanced" else 1.0)


def adaboost(
    task: Task, shares: Floats, scores: Floats, *, rate: float = 1.0, soft: bool = False
) -> Step | None:
    """Discrete AdaBoost: a = rate / 2 * ln((1 - e) / e), and D is multiplied by exp(-a y h).

    With `soft`, h is tanh(f), which makes it AdaBoost.M2 for two classes.
    """
    agreement = task.y * ballot(scores, 1.0, 1.0, soft)
    error = float(shares @ (1 - agreement)) / 2
    if error > 0.5 - NO_EDGE:
        return None
    clipped = error or least_error(task)
    weight = rate / 2 * float(np.log((1 - clipped) / clipped))
    return Step(weight, weight, np.exp(-weight * agreement), is_last=error == 0)


def boost(
    task: Task,
    learn: Callable[[Floats], Learner],
    count: int,
    rule: Rule = adaboost,
    *,
    start: Floats | float = 1.0,
    retries: int = 0,
    skip_rejected: bool = False,
) -> list[Round]:
    """At most `count` rounds, from shares D in proportion to `task.weight * start`.

    `learn(cost)` fits a member in which row i counts `task.weight[i] * cost[i]`. That is n D_i and
    not D_i, which would divide C by n. A rejected member is fitted again up to `retries` times;
    then boosting ends or, with `skip_rejected`, goes on to the next round.
    """
    mass, total = task.weight * start, sum(task.totals)
    rounds: list[Round] = []
    first = None
    for _ in range(count):
        shares = np.maximum(mass / mass.sum(), np.finfo(float).tiny)
        for _ in range(retries + 1):
            check_stop()
            member = learn(total * shares / task.weight)
            first = member if first is None else first
            if step := rule(task, shares, member.scores[: len(task)]):
                break
        if step is not None:
            rounds.append(Round(member, step.yes, step.no))
            mass = shares * step.factor
        if step.is_last if step else not skip_rejected:
            break
    if not rounds:
        task.note(
            f"{task.method} could not boost: its first member was too weak, and is used alone. "
            "Scale the columns, or tune the kernel and the costs."
        )
    return rounds or [Round(first, 1.0, 1.0)]


def reweighted_svm(task: Task, costs: Floats | float = 1.0) -> Callable[[Floats], Fit]:
    """A learner of SVMs on all the rows, each started from the one before."""
    last: Floats | None = None

    def learn(cost: Floats) -> Fit:
        nonlocal last
        fit = task.solve(cost * costs, start=last)
        last = fit.coef
        return fit

    return learn


def conclude(task: Task, rounds: Sequence[Round], soft: bool = False) -> Vote:
    """The rounds' vote. Reports `n_estimators_` and `estimator_weights_`."""
    members, yes, no = zip(*rounds, strict=True)
    vote = Vote(tuple(member.form for member in members), np.array(yes), np.array(no), soft)
    task.report(n_estimators_=len(rounds), estimator_weights_=vote.yes)
    return vote

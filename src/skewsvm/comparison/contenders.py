"""The methods in a comparison: which they are, and on how many rows each is tuned."""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from imblearn.ensemble import BalancedRandomForestClassifier
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from skewsvm.comparison.problem import RowForm
from skewsvm.comparison.settings import Methods, Settings
from skewsvm.errors import InputError, option
from skewsvm.methods import registry
from skewsvm.model_selection.protocol import Tunable, declared, tunes_itself
from skewsvm.model_selection.tuner import Search
from skewsvm.persistence.model_file import can_save
from skewsvm.results.comparison import FOREST, PROCEDURE
from skewsvm.table_model.plan import MethodPlan

# Trees in each inner fold's forest. These only place the threshold, and each adds Python overhead.
_INNER_TREES = 25
_RARE_ROWS_TO_STOP_EARLY = 100
#: Our own references, with their titles. The last is the pilot, and is run whatever the budget.
OWN_REFERENCES = {
    "logistic": "logistic regression",
    "plain": "plain SVM",
    "dec": "cost-balanced SVM",
}
PILOT = MethodPlan("dec")
#: In a comparison, no exact kernel fit is given more rows than this.
EXACT_ROWS = 20_000
# In a pruned comparison's folds: the rows of a race, and `Search.work` for each training row.
_RACE_ROWS, _WORK_PER_ROW = 1_500, 300
_LEAST_WORK, _MOST_WORK = 0.25 * 3_000**2, 0.25 * 8_000**2


class _Forest(Tunable, BalancedRandomForestClassifier):
    def _stand_in_for(self, shortage: float) -> None:
        self.n_estimators: int = min(self.n_estimators, _INNER_TREES)


class _Boosting(HistGradientBoostingClassifier):
    """Stops early whenever there are enough rare rows, not only past 10,000 rows."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if np.bincount(y).min() >= _RARE_ROWS_TO_STOP_EARLY:
            self.early_stopping = True
        if sample_weight is not None:  # scikit-learn would sort a column again for each bin
            X = np.column_stack([_snapped(column, self.max_bins) for column in X.T])
        return super().fit(X, y, sample_weight)


def _snapped(column: np.ndarray, count: int) -> np.ndarray:
    """Each value as the nearest of at most `count` quantiles."""
    levels = np.unique(column)
    if len(levels) > count:
        levels = np.unique(np.quantile(column, np.linspace(0, 1, count), method="nearest"))
    return levels[((levels[1:] + levels[:-1]) / 2).searchsorted(column)]


class Reference(NamedTuple):
    title: str
    summary: str
    estimator: Any
    most_rows: float = math.inf


REFERENCES = {
    "boosting": Reference(
        "gradient boosting",
        "Boosted trees, untuned",
        _Boosting(),
    ),
    FOREST: Reference(
        "balanced random forest",
        "Trees on samples with as many rows of each class",
        _Forest(),
        most_rows=20_000,
    ),
}


@dataclass(frozen=True)
class Contender:
    label: str
    plan: MethodPlan
    family: str
    title: str
    summary: str
    is_reference: bool = False
    most_rows: float = math.inf
    #: Directions were declared, and it is fitted without them.
    ignores_directions: bool = False
    #: The method that it equals in all but that.
    twin_of: str | None = None

    @cached_property
    def can_win(self) -> bool:
        """Only what a model file can hold, and what keeps any directions, may be chosen."""
        return self.rows == "encoded" and can_save([self.plan.estimator(), self.plan.candidates(1)])

    @property
    def rows(self) -> RowForm:
        return "raw" if self.takes_raw_rows else "free" if self.ignores_directions else "encoded"

    @cached_property
    def takes_raw_rows(self) -> bool:
        """Whether it does its own encoding: it starts with a step that is made for tables."""
        first = self.plan.estimator()
        if self.plan.spec or tunes_itself(first):
            return False
        while isinstance(first, Pipeline) or hasattr(first, "param_grid"):
            first = first[0] if isinstance(first, Pipeline) else first.estimator
        if isinstance(first, ColumnTransformer):
            return True
        tags = get_tags(first).input_tags if hasattr(first, "__sklearn_tags__") else None
        return bool(tags and (tags.string or tags.categorical))

    @cached_property
    def effort(self) -> float:
        """Its expected time against other methods', as measured on a few tables.

        A blend is several searches, and the default methods are the quick ones.
        """
        if tunes_itself(self.plan.estimator()):
            return 5.0
        is_quick = self.is_reference or self.plan.name in registry.DEFAULT_METHODS
        return 1.0 if is_quick or not self.plan.spec else 2.0

    @cached_property
    def exact_rows(self) -> float:
        """The most rows that one exact fit is given."""
        return EXACT_ROWS if declared(self.plan.estimator())._is_kernel_method else self.most_rows

    def search(self, n_columns: int, labels: Sequence[Any], seed: int) -> Search:
        search = self.plan.search(n_columns, labels, seed)
        return replace(search, key=self.label, exact_rows=self.exact_rows)

    def pruned_search(self, shape: tuple[int, int], labels: Sequence[Any], seed: int) -> Search:
        """For one fold of many: on fewer rows, and starting from what the pilot learned there."""
        rows, n_columns = shape
        search = self.search(n_columns, labels, seed)
        if search.search_rows == math.inf:
            return search
        race_rows = rows if rows < 1.5 * _RACE_ROWS else _RACE_ROWS
        work = min(max(_LEAST_WORK, _WORK_PER_ROW * rows), _MOST_WORK)
        search = replace(search, search_rows=race_rows, work=work)
        if self.plan.spec is None or self.plan.space is not None:
            return search
        pilot = replace(PILOT.search(n_columns, labels, seed), key="")
        return replace(search, key="") if self.plan == PILOT else replace(search, pilot=pilot)


def line_up(settings: Settings) -> dict[str, Contender]:
    """The methods to run, simplest first: ours, then the user's, then the other references."""
    asked = dict(labelled(settings.methods))
    if settings.references:
        asked = {name: name for name in (*OWN_REFERENCES, *REFERENCES)} | asked
    if unused := sorted(settings.spaces.keys() - asked.keys()):
        raise InputError(f"A search space was given for {unused[0]!r}, which is not being run.")
    order = [*registry.METHODS, None, *REFERENCES]
    contenders = {k: _contender(k, method, settings.spaces.get(k)) for k, method in asked.items()}
    places = {
        k: order.index(m if isinstance(m, str) and m in order else None) for k, m in asked.items()
    }
    return {label: contenders[label] for label in sorted(asked, key=places.__getitem__)}


def under_directions(contenders: dict[str, Contender]) -> dict[str, Contender]:
    """Each method that keeps directions gains a twin without them, which shows what they cost."""
    if not any(contender.plan.keeps_directions for contender in contenders.values()):
        raise InputError(
            f"None of {', '.join(contenders)} can guarantee a direction, so none could be saved. "
            f"Add auto to {option('methods').rstrip('=')}."
        )
    lined_up = {}
    for label, contender in contenders.items():
        lined_up[label] = replace(contender, ignores_directions=not contender.plan.keeps_directions)
        if contender.plan.keeps_directions:
            twin = f"{label}-free"
            if twin in contenders:
                raise InputError(f"With directions, {twin!r} cannot be a method's label.")
            lined_up[twin] = replace(
                contender,
                label=twin,
                title=twin,
                summary=f"The same as {label}, without the declared directions",
                ignores_directions=True,
                twin_of=label,
            )
    return lined_up


def labelled(methods: Methods | None) -> Iterator[tuple[str, Any]]:
    """Each method with its label, which is its name unless the user gave another."""
    if isinstance(methods, Mapping):
        pairs = [(str(label), _spelled(method)) for label, method in methods.items()]
    else:
        pairs = _labelled_by_name(registry.DEFAULT_METHODS if methods is None else methods)
    if not pairs:
        raise InputError("No method was named; give names with commas between, or 'all'.")
    for label, method in pairs:
        if label in ("", PROCEDURE):
            raise InputError(f"{label!r} cannot be a method's label.")
        yield label, method


def _labelled_by_name(methods: Any) -> list[tuple[str, Any]]:
    methods = methods.split(",") if isinstance(methods, str) else methods
    found: dict[str, Any] = {}
    for method in map(_spelled, [methods] if hasattr(methods, "fit") else methods):
        if not isinstance(method, str):
            name = MethodPlan(method).name
            labels = (name, *(f"{name}-{k}" for k in range(2, len(found) + 2)))
            found[next(label for label in labels if label not in found)] = method
        elif method:
            found |= {name: name for name in (registry.METHODS if method == "all" else [method])}
    return list(found.items())


def _spelled(method: Any) -> Any:
    if not isinstance(method, str):
        return method
    return method.strip() if ":" in method else method.strip().lower()


def _contender(label: str, method: Any, space: Any) -> Contender:
    if isinstance(method, str) and method in REFERENCES:
        title, summary, estimator, most_rows = REFERENCES[method]
        plan = MethodPlan(estimator, space)
        return Contender(label, plan, "Not an SVM", title, summary, True, most_rows)
    if isinstance(method, str) and method == "logistic" and _needs_scikit_learns(space):
        theirs = LogisticRegression(class_weight="balanced", max_iter=300, tol=1e-3)
        return replace(_contender(label, method, None), plan=MethodPlan(theirs, space))
    if isinstance(method, str) and ":" in method:
        method, own_space = call_factory(method)
        space = own_space if space is None else space
    plan = MethodPlan(method, space)
    if plan.spec is None:
        return Contender(label, plan, "Your own", label, f"Your own {plan.name}")
    title = OWN_REFERENCES.get(method, label)
    return Contender(
        label, plan, plan.spec.family, title, plan.spec.summary, method in OWN_REFERENCES
    )


def _needs_scikit_learns(space: Any) -> bool:
    """Whether a space for "logistic" has a parameter that only scikit-learn's class takes."""
    theirs = LogisticRegression().get_params().keys() - registry.make("logistic").get_params()
    grids = space if isinstance(space, list | tuple) else [space]
    return any(isinstance(grid, Mapping) and theirs & grid.keys() for grid in grids)


def call_factory(text: str) -> tuple[Any, Any]:
    """From `module:function`, the classifier, and its search space if the factory returns the pair.

    Modules are looked for in the working folder too, as `python -m` would.
    """
    source, _, name = text.rpartition(":")
    is_file = source.endswith(".py")
    folder = str(Path(source).resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:  # It stays, so that worker processes can import the module too.
        sys.path.append(folder)
    try:
        module = import_module(Path(source).stem if is_file else source)
        if is_file and Path(module.__file__ or "").resolve() != Path(source).resolve():
            raise ImportError(f"another module is already named {module.__name__!r}")
        factory = attrgetter(name)(module)
        is_instance = hasattr(factory, "fit") and not isinstance(factory, type)
        made = factory if is_instance else factory()
    except Exception as error:
        raise InputError(
            f"Cannot make the method {text!r}: {type(error).__name__}: {error}. Write it as "
            "module:function, where the function takes no arguments and returns a classifier."
        ) from None
    return made if isinstance(made, tuple) and len(made) == 2 else (made, None)

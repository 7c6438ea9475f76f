"""`TableModel`: a classifier of raw tables."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from time import monotonic
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skewsvm.decision.capacity import Shortlist
from skewsvm.decision.classes import ClassDecision
from skewsvm.decision.rule import Decision
from skewsvm.errors import InputError, SkewSVMWarning
from skewsvm.estimators import Classifier
from skewsvm.history.encoder import HistoryEncoder, label_cells
from skewsvm.history.training import history_note, with_history
from skewsvm.inspection.background import Background, choose_background
from skewsvm.inspection.column_parts import ColumnParts
from skewsvm.model_selection.fitting import decision_function
from skewsvm.model_selection.protocol import class_scores
from skewsvm.model_selection.samples import restored_weights
from skewsvm.model_selection.settings import TuningSettings
from skewsvm.model_selection.tuner import Tuned
from skewsvm.predictor import Predictor, Threshold
from skewsvm.table_model.card import Card, make_card
from skewsvm.table_model.plan import Grid, MethodPlan
from skewsvm.table_model.training import train
from skewsvm.tables.census_profile import with_census
from skewsvm.tables.columns import Change, Column
from skewsvm.tables.dataset import Dataset
from skewsvm.tables.date_parts import time_name
from skewsvm.tables.directions import Constraints, directions_of
from skewsvm.tables.kinds import CATEGORY, FREE_TEXT, NUMBER
from skewsvm.tables.labels import Target
from skewsvm.tables.legacy import recall_profile
from skewsvm.tables.options import Origin
from skewsvm.tables.profile import Profile
from skewsvm.tables.reading import ColumnNames
from skewsvm.tables.schema import LaterTable, Schema, make_profile

if TYPE_CHECKING:
    import pandas as pd

_CROSSED_CALIBRATION = (
    "With more than two classes, predict_proba in skewsvm 0.1.0 gave each class another's "
    "calibration, and this model file keeps giving what it gave then. Its labels, and the "
    "probabilities from `skewsvm predict`, are right. Fit the model again to mend it."
)


def _alias(name: str) -> Any:
    return property(lambda self: getattr(self, name), doc=f"The same as `{name}`.")


class TableModel(Classifier):
    """A classifier of raw rows: encoding, a tuned method, its threshold and its calibration.

    `fit` does what ``skewsvm fit`` does; `compare` and `load` give one that is fitted already.
    Rows are a frame or a list of dicts, whose columns are matched by name, or an array in the
    training table's order. One row may be a dict or a pandas Series. Cells may be missing, and
    text may hold levels not seen in training. Scoring warns of the changes that `check` finds.

    Parameters
    ----------
    method : str or classifier, default="auto"
        A name from `METHODS`, or any scikit-learn classifier, which is given the encoded rows.
    goal : str, default="gmean"
        What tuning and the threshold optimise, as in `compare`.
    params : dict, optional
        Parameters of the method to set, and not to tune.
    space : dict or list of dicts, optional
        A parameter grid to search in place of the method's own.
    pos_label : label, optional
        The class to find; all others are merged. By default, the rarer of two.
    categories, numbers, free_text, drop : list of str or int, optional
        As in `TableEncoder`.
    time : str, int or list, optional
        The column of each row's time, or those of its year, month, day and so on. Tuning then
        tests on later rows, and a date's hour, weekday and so on are features.
    entities : list of str or int, optional
        Columns that say whom a row is about. The model learns from what each did before, as
        `HistoryEncoder` describes, and a row with a blank label only adds to that history.
    label_delay : str, timedelta or float, optional
        How long after its row a label is known, such as "7d", or a number for numbered times.
        Without it, history uses no labels.
    monotonic_cst : dict or sequence, optional
        1 for a column whose rise may never lower the probability of `pos_label_`, -1 for one whose
        rise may never raise it, and 0 for neither. Give them by column name, or one for each column
        of X. They hold for every row and value. They need two classes, and the method "auto".
    weight_kind : {"auto", "counts", "relative"}, default="auto"
        With "counts", a row of weight 100 stands for 100 cases, as if it were repeated.
        With "relative", as for a survey or for costs, it is one case that matters more. "auto"
        takes whole numbers as counts if there is one row for each combination and outcome.
    threshold : {"tuned", "native"}, default="tuned"
        Place the threshold for the goal, or keep the method's own boundary.
    inner_folds : int, default=5
        Folds for tuning; fewer when the rarest class is too small.
    exhaustive : bool, default=False
        Whether every candidate is tried on every fold, even once it is plainly behind.
    time_budget : float, optional
        Seconds for `fit`; the method is fitted on a sample if need be.
    max_rows : int, optional
        A longer table is streamed, and about this many rows are kept: the rare ones first, and
        others with weights that undo the sampling. By default 400,000, or fewer of a wide table.
    random_state : int, default=0
    n_jobs : int, optional
        Threads. By default, those that an enclosing loop leaves free.
    warn_drift : bool, default=True
        Whether scoring warns of rows unlike the training rows, once for each column. Switch it
        off while a tool such as shap scores rows that it has altered on purpose.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    pos_label_ : label or None
        The class to find; None when there are more than two.
    score_threshold_ : float or None
        Rows whose `score_samples` is above it get `pos_label_`. `threshold_` is its older name.
    probability_threshold_ : float or None
        The same threshold, as a probability of `pos_label_`: exactly the rows above it get that.
    probability_thresholds_ : dict or None
        With more than two classes, the threshold of each label. A row gets the label whose
        threshold its probability passes by the largest factor, or else the commonest label.
    prevalence_ : float or None
        The base rate that the probabilities assume: the weighted share of `pos_label_` in
        training, unless it was `adjusted`.
    feature_names_in_ : ndarray of str
        The columns that the model needs; empty if it was trained on a sparse matrix.
    encoder_ : TableEncoder
    history_ : HistoryEncoder or None
        With `entities` or `label_delay`: the columns that were kept, and the history so far.
    estimator_ : estimator
        The fitted method, which takes encoded rows. `estimator` is another name for it.
    best_params_ : dict
        The parameters that tuning chose.
    notes_ : list of str
        What `fit` left out or found odd in the table, and where size or time cut it short.
    card_ : record or None
        The model card: `source`, `fingerprint`, `dates`, `command`, `versions`, `goal`,
        `directions`, `held_out` and `warnings`. None for a file from before release 0.3.0.

    Examples
    --------
    >>> from skewsvm import TableModel, load_example
    >>> X, y = load_example("abalone9-18")
    >>> model = TableModel("dec", goal="recall>=0.8").fit(X, y)
    >>> model.predict(X[:3]).shape
    (3,)
    """

    encoder_: Any
    estimator_: Any
    decision_: Decision
    labels_: tuple[Any, ...]  # what each of the estimator's own classes stands for
    target_: Target
    origin_: Origin
    columns_: tuple[Column, ...]
    class_counts_: dict[Any, int]
    notes_: list[str]
    prevalence_: float | None
    history_: HistoryEncoder | None = None
    time_: Column | None = None
    card_: Card | None = None
    # A model file from release 0.1.0 has neither of these.
    profile_: Profile
    background_: Background

    # The names that these had before TableModel had `fit`.
    preprocessor, estimator, decision = (
        _alias("encoder_"),
        _alias("estimator_"),
        _alias("decision_"),
    )
    labels, target, origin = _alias("labels_"), _alias("target_"), _alias("origin_")
    columns, class_counts = _alias("columns_"), _alias("class_counts_")
    threshold_ = _alias("score_threshold_")

    def __init__(
        self,
        method: Any = "auto",
        goal: str = "gmean",
        *,
        params: Mapping[str, Any] | None = None,
        space: Grid | None = None,
        pos_label: Any = None,
        categories: ColumnNames = None,
        numbers: ColumnNames = None,
        free_text: ColumnNames = None,
        drop: ColumnNames = None,
        time: ColumnNames = None,
        entities: ColumnNames = None,
        label_delay: Any = None,
        monotonic_cst: Constraints = None,
        weight_kind: str = "auto",
        threshold: str = "tuned",
        inner_folds: int = 5,
        exhaustive: bool = False,
        time_budget: float | None = None,
        max_rows: int | None = None,
        random_state: int = 0,
        n_jobs: int | None = None,
        warn_drift: bool = True,
    ) -> None:
        self.method = method
        self.goal = goal
        self.params = params
        self.space = space
        self.pos_label = pos_label
        self.categories = categories
        self.numbers = numbers
        self.free_text = free_text
        self.drop = drop
        self.time = time
        self.entities = entities
        self.label_delay = label_delay
        self.monotonic_cst = monotonic_cst
        self.weight_kind = weight_kind
        self.threshold = threshold
        self.inner_folds = inner_folds
        self.exhaustive = exhaustive
        self.time_budget = time_budget
        self.max_rows = max_rows
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.warn_drift = warn_drift

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, times: Any = None
    ) -> Self:
        """Encode, tune on inner folds, place the threshold, calibrate, and fit on all rows.

        `y` holds the labels, or names their column in `X`; positions then count the other columns.
        `sample_weight`, `groups` and `times` are as in `compare`. If they and `y` name columns,
        `X` may be a Polars LazyFrame or a Dask frame that is larger than memory.
        """
        started = monotonic()
        if (
            self.time is not None
            and times is not None
            and not (isinstance(times, str) and times == self.time)
        ):
            raise InputError("Give the time once: as time= to the model, or as times= to fit.")
        plan = MethodPlan(self.method, self.space, self.params or {})
        settings = TuningSettings(
            goal=self.goal,
            threshold=self.threshold,
            inner_folds=self.inner_folds,
            exhaustive=self.exhaustive,
            time_budget=self.time_budget,
            seed=self.random_state,
            n_jobs=self.n_jobs,
        )
        from skewsvm.streaming.sources import Loader  # scoring does without it

        dataset = Loader(self.max_rows, settings.seed).from_python(
            X,
            y,
            positive=self.pos_label,
            groups=groups,
            times=times if self.time is None else time_name(self.time),
            entities=self.entities,
            label_delay=self.label_delay,
            sample_weight=sample_weight,
            weight_kind=self.weight_kind,
            categories=self.categories,
            numbers=self.numbers,
            free_text=self.free_text,
            drop=self.drop,
            monotonic_cst=self.monotonic_cst,
        )
        dataset = with_history(dataset, settings.seed)
        self._adopt(dataset, *train(dataset, plan, settings, started))
        self.notes_ = [*dataset.notes, *self.notes_]
        return self

    def _adopt(self, dataset: Dataset, encoder: Any, tuned: Tuned) -> Self:
        """Take what was fitted on `dataset` as this model's state."""
        self.encoder_, self.estimator_, self.decision_ = encoder, tuned.estimator, tuned.decision
        self.labels_, self.target_ = tuple(dataset.classes), dataset.target
        self.origin_, self.columns_ = dataset.origin, dataset.columns
        self.class_counts_ = dataset.class_counts
        self.best_params_, self.notes_ = tuned.params, list(tuned.notes)
        self.history_, self.time_ = dataset.history, dataset.time
        self.notes_ += [] if self.history_ is None else [history_note(self.history_)]
        self.profile_ = self._training_profile(dataset, tuned)
        X, y, weight = dataset.samples.X, dataset.samples.y, dataset.samples.weight
        self.prevalence_ = None if self.pos_label_ is None else float(np.average(y, weights=weight))
        vars(self).pop("crossed_calibration_", None)
        self.card_ = make_card(self, dataset, tuned)
        self._check_state()
        score = self._predictor.rising_scores
        self.background_ = choose_background(ColumnParts(encoder), X, weight, score)
        return self

    def _training_profile(self, dataset: Dataset, tuned: Tuned) -> Profile:
        samples, held = dataset.samples, tuned.held
        y, profile = samples.y, make_profile(samples.X, samples.weight, samples.y)
        if dataset.census is not None:  # The kept rows alone are like no later file.
            plain = replace(make_profile(samples.X, dataset.frequencies), unweighted=None)
            profile = replace(profile, unweighted=plain if dataset.in_role("weight") else None)
            profile = with_census(profile, dataset.census)
        if held is None or tuned.held_rows is None:
            return profile
        rare = dataset.classes.index(self._rare_label)
        flags = tuned.decision.flags(held.scores) if held.scores.ndim == 1 else held.labels == rare
        # The held-out rows may be a sample with fewer of the common class.
        own = samples.weight, dataset.frequencies
        weights = [restored_weights(y, w, tuned.held_rows) for w in own]
        risks = tuned.decision.probabilities(held.scores)
        return profile.with_scores(flags, risks if risks.ndim == 1 else risks[:, rare], weights)

    def _check_state(self) -> None:
        """Raise unless the fitted parts agree; they may come from a file. Prepare to score."""
        count, estimator = len(self.labels_), self.estimator_
        parts = zip(
            (self.decision_, self.target_, self.origin_), (Decision, Target, Origin), strict=True
        )
        if not all(isinstance(*part) for part in (*parts, (self.card_, Card | None))):
            raise InputError("A part of the model is of the wrong type.")
        if len(set(self.labels_)) != count or len(estimator.classes_) != count:
            raise InputError("A model needs one distinct label for each class of its estimator.")
        if (self.target_.positive in self.labels_) != (count == 2):
            raise InputError("A model has a positive label if, and only if, it has two classes.")
        if count > 2 and getattr(estimator, "decision_function_shape", "ovr") != "ovr":
            raise InputError("To score a table, decision_function_shape must be 'ovr'.")
        width = self.encoder_.n_columns_
        if getattr(estimator, "n_features_in_", width) != width:
            raise InputError("The estimator was not fitted on this encoder's columns.")
        if not hasattr(self, "prevalence_"):  # release 0.1.0 took no weights
            counts = self.class_counts_
            share = counts.get(self.pos_label_)
            self.prevalence_ = share / sum(counts.values()) if share else None
        if self.prevalence_ is not None and not 0 < self.prevalence_ < 1:
            raise InputError("A model's base rate must be above 0 and below 1.")
        profile = getattr(self, "profile_", None) or recall_profile(
            self.encoder_, self.columns_, sum(self.class_counts_.values())
        )
        self._schema = Schema.of(
            self, self.encoder_, self.origin_, profile, self.target_.name, self.history_
        )
        made = () if self.history_ is None else self.history_.names
        if not set(self.encoder_.columns_) <= {*self._schema.kinds, *made}:
            raise InputError("The model reads columns that it can neither find nor make.")
        self.feature_names_in_ = np.array(list(self._schema.kinds), dtype=object)

    @property
    def _predictor(self) -> Predictor:
        if not self.__sklearn_is_fitted__():  # scikit-learn's check takes as long as a row
            check_is_fitted(self)
        estimator = self.estimator_
        # Releases 0.1.0 and 0.2.0 calibrated the votes of many classes.
        score = class_scores if isinstance(self.decision_, ClassDecision) else decision_function
        return Predictor(
            self._schema,
            self.encoder_,
            lambda matrix: score(estimator, matrix),
            lambda matrix, _: np.searchsorted(estimator.classes_, estimator.predict(matrix)),
            self.labels_,
            self.target_,
            self._rare_label,
            self.decision_,
            self.prevalence_,
            lambda: (
                self.background_.rows if hasattr(self, "background_") else self.encoder_.typical_row
            ),
            self.warn_drift,
            self.history_ if self.history_ is not None and self.history_.names else None,
            self.time_,
            () if self.history_ is None else tuple(cast(list[str], self.history_.entities)),
        )

    @property
    def _rare_label(self) -> Any:
        counts = self.class_counts_
        return min(counts, key=counts.__getitem__) if self.pos_label_ is None else self.pos_label_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = True
        return tags

    @property
    def classes_(self) -> np.ndarray:
        return np.sort(np.array(self.labels_))

    @property
    def pos_label_(self) -> Any:
        return self.target_.positive

    @property
    def score_threshold_(self) -> float | None:
        return None if self.pos_label_ is None else self.decision_.threshold

    @property
    def probability_threshold_(self) -> float | None:
        return self.decision_.probability_threshold

    @property
    def probability_thresholds_(self) -> dict[Any, float] | None:
        return self._predictor.thresholds

    @property
    def n_features_in_(self) -> int:  # type: ignore[override]
        if self.encoder_.is_sparse:
            return getattr(self.encoder_, "n_features_in_", self.encoder_.n_columns_)
        return sum(name != self.target_.name for name in self.origin_.names)

    def predict(self, X: Any) -> np.ndarray:
        """The label of each row."""
        positions = self._predictor.score(X, stacklevel=2).positions
        return self.classes_[positions]

    def score_samples(self, X: Any) -> np.ndarray:
        """The score that rises with the positive class, or the log-odds of each of many."""
        return self._predictor.score(X, stacklevel=2).scores

    def decision_function(self, X: Any) -> np.ndarray:
        """The score less the threshold, signed so that above 0 means ``classes_[1]``.

        Of many classes, the logarithm of each probability over its threshold: the largest wins.
        """
        predictor = self._predictor
        scored = predictor.score(X, stacklevel=2)
        if self.pos_label_ is None:
            return predictor.class_margins(scored)
        margins = scored.scores - self.decision_.threshold
        return margins if predictor.positive_position else -margins

    def predict_proba(self, X: Any) -> np.ndarray:
        """A probability for each of `classes_`, at the base rate `prevalence_`."""
        predictor = self._predictor
        scored = predictor.score(X, stacklevel=2)
        probabilities = scored.probabilities
        if probabilities is None:
            probabilities = self.decision_.probabilities(scored.scores)  # which says why not
        if getattr(self, "crossed_calibration_", False):
            warnings.warn(_CROSSED_CALIBRATION, SkewSVMWarning, stacklevel=2)
            return self.decision_.probabilities(scored.scores)
        if self.pos_label_ is None:
            return probabilities
        both, positive = np.empty((len(probabilities), 2)), predictor.positive_position
        both[:, positive], both[:, 1 - positive] = probabilities, 1 - probabilities
        return both

    def observe(
        self, X: Any, y: Any = None, *, restart: bool = False, repeats: bool = False
    ) -> Self:
        """Add later rows to the history that rows after them are scored with. Nothing is refitted.

        Score a row first, and then observe it. A row that is earlier than the last one observed,
        or was observed already, is refused, and the call then changes nothing.

        Parameters
        ----------
        X : rows, as for `predict`
        y : labels, optional
            Each counts once it is `label_delay` old; a blank one is not known. A row that was
            observed without its label may be given again with it, until it is that old.
        restart : bool, default=False
            Whether to forget the history so far, because X is the whole log.
        repeats : bool, default=False
            Whether a row that equals one of the same time in every column is a separate event.

        Examples
        --------
        >>> from skewsvm import TableModel, load_example
        >>> X, y = load_example("payments")
        >>> model = TableModel("dec", time="ts", entities=["terminal"], label_delay="3d")
        >>> model = model.fit(X[:2000], y[:2000]).observe(X[2000:3000], y[2000:3000])
        >>> model.predict(X[3000:3003]).shape
        (3,)
        """
        predictor = self._predictor
        if self.history_ is None:
            raise InputError("This model keeps no history; fit one with time= and entities=.")
        if predictor.history is not None:
            later = LaterTable(self._schema)
            self.history_._observe(later, later.take_all(X), label_cells(X, y), restart, repeats)
            later.warn(self.warn_drift, stacklevel=2)
        return self

    def check(self, X: Any) -> "pd.DataFrame":
        """How these rows differ from the training rows; empty if they do not.

        Returns
        -------
        pandas.DataFrame
            A row for each change, with its `column`, its `kind`, whether it is `serious`, and a
            `message`. The kinds are "gaps", "unseen", "range", "scale", "distribution",
            "length", "words", "unreadable", "decimal", "zone" and "absent"; and, for the column
            "(table)", "flagged" (the share of rows flagged), "empty", "totals", "order" and
            "history". Drift is serious if it moves the probabilities by a fifth or more.

        Examples
        --------
        >>> from skewsvm import TableModel, load_example
        >>> X, y = load_example("abalone9-18")
        >>> model = TableModel("dec").fit(X[::2], y[::2])
        >>> len(model.check(X[1::2]))
        0
        >>> model.check(X[1::2].assign(Sex=None)).iloc[0, :3].tolist()[:2]
        ['Sex', 'gaps']
        """
        import pandas as pd  # the command line never needs it

        predictor = self._predictor
        later = LaterTable(predictor.schema)
        features = predictor.take(later, X)
        checked = predictor.checked(later, [(features, predictor.score_parsed(features))])
        return pd.DataFrame(checked.changes, columns=Change._fields).astype({"serious": bool})

    def explain(self, X: Any, *, label: Any = None, background: Any = None) -> "pd.DataFrame":
        """How much each column adds to each row's log-odds of the rare class.

        The figures are Shapley values, against 32 typical training rows that the model keeps.
        They are exact for up to six columns, and beyond that an estimate that is the same every
        time. A row's figures do not depend on the other rows of X.

        Parameters
        ----------
        X : rows, as for `predict`
        label : label, optional
            The class whose log-odds are explained. By default `pos_label_`, or the rarest of many.
        background : rows, optional
            The rows to compare with, in place of the model's own.

        Returns
        -------
        pandas.DataFrame
            A row for each row, a column for each that the model uses, and then
            "(baseline)": the background's mean log-odds. Each row sums to its own log-odds.

        Examples
        --------
        >>> from skewsvm import TableModel, load_example
        >>> X, y = load_example("abalone9-18")
        >>> reasons = TableModel("dec").fit(X, y).explain(X[:3])
        >>> reasons.shape, reasons.columns[-1]
        ((3, 9), '(baseline)')
        """
        return self._predictor.explain(X, label, background)

    def adjusted(
        self,
        *,
        threshold: Threshold | None = None,
        top: int | None = None,
        among: Any = None,
        prevalence: float | None = None,
    ) -> Self:
        """A copy that acts at another operating point. Nothing is refitted.

        Parameters
        ----------
        threshold : float or dict, optional
            Flag the rows whose probability is above this. Of many classes, a float is for each
            but the commonest, and a dict by label leaves the other rare classes as they were.
        top : int, optional
            Place the threshold so that it flags this many of the rows in `among`. Where rows tie
            for the last places, none of those is flagged, and a warning says so.
        among : rows, as for `predict`
        prevalence : float, optional
            Give probabilities for this share of `pos_label_`. The same rows are flagged as before,
            so `probability_threshold_` moves; a `threshold` is read on the new scale.

        Examples
        --------
        >>> from skewsvm import TableModel, load_example
        >>> X, y = load_example("abalone9-18")
        >>> model = TableModel("dec").fit(X, y)
        >>> model.adjusted(threshold=0.3).probability_threshold_
        0.3
        >>> int((model.adjusted(top=10, among=X).predict(X) == model.pos_label_).sum())
        10
        """
        self._predictor.check_request(threshold, top, prevalence)
        if (top is None) != (among is None):
            raise InputError("top= and among= go together: how many to flag, and of which rows.")
        predictor = self._predictor.moved(threshold, prevalence)
        if top is None:
            return predictor.applied_to(self)
        shortlist = Shortlist(top)
        shortlist.add(self.score_samples(among))
        if shortlist.contested:
            message = f"{shortlist.describe_tie()}, and the threshold flags none of them."
            warnings.warn(message, SkewSVMWarning, stacklevel=2)
        return predictor.flagging(shortlist).applied_to(self)


def fitted_model(
    dataset: Dataset, plan: MethodPlan, settings: TuningSettings, encoder: Any, tuned: Tuned
) -> TableModel:
    """The model that `train` made, with the parameters under which a clone would train alike."""
    model = TableModel(
        plan.method,
        settings.goal,
        params=dict(plan.fixed) or None,
        space=plan.space,
        pos_label=dataset.positive_label,
        categories=dataset.asked_as(CATEGORY),
        numbers=dataset.asked_as(NUMBER),
        free_text=dataset.asked_as(FREE_TEXT),
        drop=dataset.in_role("dropped") or None,
        time=dataset.timeline.time if dataset.timeline.is_among(dataset.origin.names) else None,
        entities=list(dataset.timeline.entities) or None,
        label_delay=dataset.timeline.label_delay,
        monotonic_cst=directions_of(dataset.columns) or None,
        weight_kind=dataset.weight_kind,
        threshold=settings.threshold,
        inner_folds=settings.inner_folds,
        exhaustive=settings.exhaustive,
        max_rows=dataset.max_rows,
        random_state=settings.seed,
    )
    return model._adopt(dataset, encoder, tuned)

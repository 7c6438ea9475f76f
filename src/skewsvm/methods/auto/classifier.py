"""The model to use when you only want the best one."""

import copy
from collections.abc import Sequence
from dataclasses import field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self, cast

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.kernels import Kernel, dense_if_cheap
from skewsvm.core.store import KernelStore
from skewsvm.core.threads import budget, serial_blas
from skewsvm.decision.classes import ClassDecision
from skewsvm.decision.goals import parse_goal
from skewsvm.decision.rule import Decision
from skewsvm.errors import TooFewRows
from skewsvm.inspection.background import Background, choose_background
from skewsvm.inspection.column_parts import ColumnParts
from skewsvm.methods.auto.blend import ClassBlend
from skewsvm.methods.auto.blending import Blender, FittedBlend
from skewsvm.methods.auto.class_blending import fit_classes
from skewsvm.methods.auto.directed import keeping_directions
from skewsvm.methods.auto.families import families_for
from skewsvm.methods.auto.folds import RecodedFolds, split_classes
from skewsvm.methods.base.method import Method, Seeded
from skewsvm.methods.base.pairs import Machine, rarity_ranks
from skewsvm.methods.base.settings import (
    ANYTHING,
    NONE,
    POSITIVE,
    estimator,
    instance_of,
    integer,
    one_of,
    setting,
)
from skewsvm.methods.base.task import FitState, Task
from skewsvm.methods.base.typical_row import typical_row
from skewsvm.methods.base.validation import TrainingData, check_rows, check_training_data
from skewsvm.model_selection.folds import InnerFolds
from skewsvm.model_selection.objective import OutOfFoldScores
from skewsvm.model_selection.protocol import CalibratedFit, Candidate, SelfTuning
from skewsvm.model_selection.samples import Samples, restored_weights, sample_indices, take_rows
from skewsvm.model_selection.settings import TuningSettings
from skewsvm.model_selection.splits import class_codes
from skewsvm.predictor import Predictor
from skewsvm.tables.axes import check_indexes
from skewsvm.tables.directions import Constraints, directions_of, find_directions, too_many_classes
from skewsvm.tables.encoder import inner_encoder
from skewsvm.tables.frames import has_names
from skewsvm.tables.kinds import NUMBER, find_kind
from skewsvm.tables.labels import Target
from skewsvm.tables.parsed import ParsedTable
from skewsvm.tables.readers import Unencoded
from skewsvm.tables.reading import parse_training_rows, table_of
from skewsvm.tables.scaling import within_rounding
from skewsvm.tables.schema import Schema, make_profile, origin_of
from skewsvm.tables.weights import WEIGHT_KINDS, cases_of, check_weight_kind

if TYPE_CHECKING:
    import pandas as pd


_MOST_OOF_ROWS, _OOF_SAMPLE_ROWS = 500_000, 100_000
_UNTESTED = "Not tuned for class {!r}: its rows cannot be split into folds."


class _Held(NamedTuple):
    """The rows that the folds tested, and their scores from models that had not seen them.

    `sample_rows` counts the rows of the last fit, if it had only a sample.
    """

    rows: Indices
    scores: Floats
    sample_rows: int | None


@estimator
class AutoSVC(Seeded, Method, SelfTuning):
    """Blends kernel machines that learn their own metric, places the threshold and calibrates.

    Each member learns how much every column counts, and where along it the class changes. Their
    out-of-fold scores decide their shares, the threshold and the probabilities. It takes raw
    tables with text, dates and missing values, and scales numbers. Time and memory grow with the
    rows. More than two classes are each set against the rest. The design is this project's own.

    Parameters
    ----------
    goal : str, default='gmean'
        What the threshold is placed for: 'gmean', 'mcc', 'f1' or any F-beta such as 'f2',
        'recall>=0.9', 'precision>=0.5', 'fpr<=0.01', 'top=2%', or 'cost=20' (a miss costs 20
        false alarms). With more than two classes, a limit or a cost is for each class but the
        commonest. The goal moves thresholds, and never changes the probabilities.
    time_budget : float or None, default=None
        Seconds for `fit`. To keep to it, rows are sampled, and ``notes_`` says so. The model then
        depends on the machine's speed.
    n_folds : int, default=5
        Inner folds; fewer if the rarer class cannot reach them all.
    monotonic_cst : dict, sequence or None, default=None
        Directions that hold for every row and value, as in `TableModel`.
    weight_kind : {'auto', 'counts', 'relative'}, default='auto'
        As in `TableModel`.
    warn_drift : bool, default=True
        As in `TableModel`.
    {shared}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    pos_label_ : label
    probability_threshold_ : float or None
        A row gets ``pos_label_`` when its probability of that class is above this. None with more
        than two classes. ``threshold_`` is its older name.
    probability_thresholds_ : dict or None
        With more than two classes, the threshold of each label, as in `TableModel`.
    score_threshold_ : float or None
        The same threshold on the score's scale, which is centred on it: 0.
    oof_scores_ : ndarray of shape (n_samples,) or (n_samples, n_classes)
        `decision_function` of each training row, from members that were fitted without it; NaN
        for rows that no fold tested. They chose the shares, so they are a little optimistic.
        Past 500,000 training rows it holds only a sample, so that the model stops growing.
    oof_indices_ : ndarray or None
        The positions of that sample's rows: 100,000 of those tested, of which the rare class may
        fill a third. None if `oof_scores_` has every row.
    members_ : list of dict
        The family, loss, kernel, width, C and share of each member. With more than two classes,
        one such list for each class.
    prevalence_ : float or None
        The weighted share of ``pos_label_`` in training, which the probabilities assume.
    encoder_ : TableEncoder or None
        What turns rows into numbers, unless those given to `fit` were complete numbers.
    notes_ : list of str
        Columns that were left out, and where size, time or too few rows changed the procedure.
    decision_ : Decision
        The goal and the calibration.

    Examples
    --------
    >>> from skewsvm import AutoSVC, load_example
    >>> X, y = load_example("abalone9-18")
    >>> model = AutoSVC(goal="recall>=0.8", random_state=0).fit(X, y)
    >>> flagged = model.predict_proba(X)[:, 1] > model.probability_threshold_
    >>> bool((flagged == (model.predict(X) == model.pos_label_)).all())
    True
    """

    goal: str = setting("gmean", instance_of(str, "text such as 'f1'"))
    time_budget: float | None = setting(None, NONE | POSITIVE)
    n_folds: int = setting(5, integer(2))
    monotonic_cst: Constraints = setting(None, ANYTHING)
    weight_kind: str = setting("auto", one_of(*WEIGHT_KINDS))
    warn_drift: bool = setting(True, instance_of(bool, "True or False"))

    oof_indices_ = cast("Indices | None", None)
    _keeps_directions = True
    _schema = cast("Schema | None", None)

    if TYPE_CHECKING:
        notes_: list[str] = field(init=False)
        oof_scores_: Floats = field(init=False)
        background_: Background = field(init=False)
        class_blend_: ClassBlend = field(init=False)
        members_: list[Any] = field(init=False)

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, times: Any = None
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : data frame, array or sparse matrix of shape (n_samples, n_features)
            Text, categories, dates and missing values are encoded as `TableEncoder` does.
        y : array of shape (n_samples,)
            Class labels.
        sample_weight : array of shape (n_samples,), optional
            How much each row counts; a weight of 0 drops it.
        groups, times : arrays of shape (n_samples,), optional
            The inner folds keep each group on one side, and test on later rows.

        Returns
        -------
        self
        """
        self._start_fit()
        self._schema = None
        given, table, notes = self._read(X, y, sample_weight, groups, times)
        data, seed = given.without_idle_rows(self.pos_label, precomputed=False), self._seed()
        check_weight_kind(self.weight_kind, sample_weight is not None)
        data, weight_notes = self._cases(data)
        present, codes = np.unique(data.codes, return_inverse=True)
        if len(present) > 2 and table is not None and directions_of(table.choices):
            raise too_many_classes(len(present), "fit on y == LABEL")
        samples = Samples(data.X, codes, data.weight, data.groups, data.times)
        splits = split_classes(
            data.classes[data.codes], self.n_folds, data.groups, data.times, seed
        )
        folds = InnerFolds(samples, inner_encoder() if given.X is table else None, splits, seed)
        fitted, state, _ = self._fit_encoded(folds, data.classes[present])
        self.encoder_, self.notes_ = folds.encoder, [*notes, *weight_notes, *self.notes_]
        self.oof_scores_ = _by_given_row(self.oof_scores_, data.sample_indices, len(given.codes))
        self._sample_oof_scores(given.codes)
        with budget(threads=self.n_jobs), serial_blas():
            self._warn(fitted, [state])
            self._remember(samples, None if table is None else table[data.sample_indices])
        return self

    def predict_proba(self, X: Any) -> Floats:
        """A probability for each of ``classes_``, at the training data's weighted prevalence."""
        scores = self._rising(self._against_rest(self._checked_pair_scores(X)))
        probabilities = self.decision_.probabilities(scores + self.decision_.threshold)
        if len(self.classes_) > 2:
            return probabilities
        both = np.column_stack([1 - probabilities, probabilities])
        return both if self.pos_label_ == self.classes_[1] else both[:, ::-1]

    def explain(self, X: Any, *, label: Any = None, background: Any = None) -> "pd.DataFrame":
        """How much each column adds to each row's log-odds, as in `TableModel.explain`."""
        return self._predictor.explain(X, label, background)

    @property
    def score_threshold_(self) -> float | None:
        return self.decision_.threshold if len(self.classes_) == 2 else None

    @property
    def probability_threshold_(self) -> float | None:
        return self.decision_.probability_threshold

    @property
    def probability_thresholds_(self) -> dict[Any, float] | None:
        return self._predictor.thresholds

    def _read(self, X: Any, *labels: Any) -> tuple[TrainingData, Any, Sequence[str]]:
        """The checked input, its parsed table unless it is sparse, and the columns' notes."""
        if sp.issparse(X):
            if self.monotonic_cst is not None:
                find_directions(table_of(X), self.monotonic_cst, X)  # refuses any but zeros
            return check_training_data(self, X, *labels), None, ()
        check_indexes(refuse=False, X=X, y=labels[0])
        table, notes = parse_training_rows(X, monotonic_cst=self.monotonic_cst)
        data = check_training_data(self, np.zeros((len(table), 1)), *labels)
        self.n_features_in_ = len(table.choices)
        if has_names(X):
            self.feature_names_in_ = np.array([c.name for c in table.choices], dtype=object)
        # Complete numbers need no encoder, since the members scale them.
        is_plain = all(
            find_kind(c.kind) is NUMBER and not (c.missing or c.direction) for c in table.choices
        )
        if is_plain:
            rows = np.column_stack(list(table.columns.values()))
            low, high = rows.min(axis=0), rows.max(axis=0)
            is_plain = not (within_rounding(low, high) & (low < high)).any()
        return replace(data, X=rows if is_plain else table), table, notes

    def _cases(self, data: TrainingData) -> tuple[TrainingData, Sequence[str]]:
        """The rows as `weight_kind` reads them, and a note if that changed anything."""
        apart = data.groups, data.times
        cases = cases_of(self.weight_kind, data.weight, data.codes, [data.X], apart)
        cases.warn(stacklevel=3)
        changes: dict[str, Any] = {} if cases.groups is None else {"groups": cases.groups}
        if cases.are_counted:
            parts = ("X", "codes", "sample_indices", "groups", "times")
            changes = {name: take_rows(getattr(data, name), cases.rows) for name in parts}
        weight = np.ones(len(cases.rows)) if cases.weights is None else cases.weights
        return replace(data, weight=weight, **changes), cases.notes

    def _fit_folds(
        self,
        candidate: Candidate,
        folds: InnerFolds,
        settings: TuningSettings,
        seconds: float | None,
    ) -> CalibratedFit:
        samples, seconds = folds.samples, None if seconds is None else max(seconds, 0.01)
        given = {"goal": settings.goal, "time_budget": seconds, "n_folds": settings.inner_folds}
        positive = 1 if samples.n_classes == 2 else None
        model = clone(self).set_params(**given | candidate | {"pos_label": positive})
        model._start_fit()
        rows, scores, sample_rows = model._fit_encoded(folds, np.arange(samples.n_classes))[2]
        model._sample_oof_scores(folds.whole.y)
        model.encoder_, model.n_features_in_ = None, folds.whole.X.shape[1]
        tested = samples.with_rows(None).thinned(rows)
        decision = replace(model.decision_, goal=settings.goal)
        held = OutOfFoldScores(tested.y, scores, tested.y, tested.weight).labelled_by(decision)
        fitted = sample_rows or len(samples)
        return CalibratedFit(model, decision, held, rows, fitted, tuple(model.notes_))

    def _fit_encoded(self, folds: InnerFolds, classes: Any) -> tuple[TrainingData, FitState, _Held]:
        """Fit and calibrate. Also returns the encoded rows."""
        parse_goal(self.goal).check_classes(len(classes))
        with budget(threads=self.n_jobs), serial_blas():
            whole = folds.whole
            data = check_training_data(copy.copy(self), whole.X, whole.y, whole.weight, None, None)
            data = replace(data, classes=classes)
            fit = self._fit_many if len(classes) > 2 else self._fit_two
            state, held = fit(folds, data)
        self.threshold_ = self.decision_.probability_threshold
        self.oof_scores_ = np.full((len(whole), *held.scores.shape[1:]), np.nan)
        self.oof_scores_[held.rows] = self._decide(held.scores) if len(classes) > 2 else held.scores
        return data, state, held

    def _fit_two(self, all_folds: InnerFolds, data: TrainingData) -> tuple[FitState, _Held]:
        store = KernelStore(dense_if_cheap(data.X), Kernel("linear"))
        ((pair, task),) = self._tasks(store, data, np.flatnonzero(data.weight), None)
        folds = RecodedFolds(all_folds, (np.arange(2) == pair[0]).astype(np.intp))
        if not len(folds):
            task.require(minority=2, majority=2)
            raise TooFewRows(
                f"AutoSVC needs rows of both classes, {task.labels[0]!r} and {task.labels[1]!r}, "
                "on both sides of a split, but the groups or times allow no such split."
            )
        blend = self._fit_blend(task, folds)
        task.fit_state.converged, self.members_ = blend.converged, blend.members
        self._keep([Machine(*pair, blend.form)], [task.fit_state])
        self.notes_, tested = blend.notes, np.flatnonzero(np.isfinite(blend.oof_scores))
        y, scores = folds.samples.y, blend.oof_scores[tested]
        weight = restored_weights(y, data.weight[folds.rows], tested)
        self.decision_ = Decision.fit(self.goal, y[tested] == 1, scores, weight, threshold=0.0)
        return task.fit_state, _Held(folds.rows[tested], self._rising(scores), blend.sample_rows)

    def _fit_blend(self, task: Task, folds: InnerFolds) -> FittedBlend:
        seed = int(task.rng.integers(2**30))
        signs = () if folds.encoder is None else folds.encoder._signs
        goal = parse_goal(self.goal)
        families = keeping_directions(families_for(task.store.X, has_limit=goal.has_limit), signs)
        return Blender(families, goal, seed).fit(folds, self.time_budget)

    def _fit_many(self, all_folds: InnerFolds, data: TrainingData) -> tuple[FitState, _Held]:
        ranks = rarity_ranks(data.codes, data.weight, data.classes, self.pos_label)
        self.classes_, self.pos_label_ = data.classes, data.classes[ranks.argmin()]
        # The commonest class comes first. How the labels are spelled must not change the model.
        order = data.codes[np.unique(class_codes(data.codes), return_index=True)[1]][::-1]
        folds = RecodedFolds(all_folds, np.argsort(order))
        fitted = fit_classes(folds, order, self._seed(), self.time_budget)
        y, state = order[folds.samples.y], FitState(converged=fitted.converged)
        # A class too small to split must not stop the others: its own training rows stand in.
        untested = np.setdiff1d(y, y[fitted.tested])
        state.notes += [_UNTESTED.format(label) for label in data.classes[untested].tolist()]
        seen = np.flatnonzero(np.isin(y, untested))
        rows = np.concatenate([fitted.tested, seen])
        scores = np.vstack([fitted.oof_scores, fitted.form.score(folds.whole.X[seen])])
        self._keep([], [state])
        self.class_blend_, self.members_ = fitted.form, fitted.members
        self.notes_ = [*fitted.notes, *state.notes]
        weight, goal = restored_weights(y, folds.samples.weight, rows), parse_goal(self.goal)
        decision = ClassDecision.of(goal, folds.samples.y[rows], scores[:, order], weight)
        self.decision_ = decision.reordered(np.argsort(order))
        by_row = np.argsort(fitted.tested)
        tested = folds.rows[fitted.tested[by_row]]
        return state, _Held(tested, fitted.oof_scores[by_row], fitted.sample_rows)

    def _sample_oof_scores(self, codes: Indices) -> None:
        if len(codes) > _MOST_OOF_ROWS:
            tested = _scored_rows(self.oof_scores_)
            self.oof_indices_ = tested[sample_indices(codes[tested], _OOF_SAMPLE_ROWS, seed=0)]
            self.oof_scores_ = self.oof_scores_[self.oof_indices_]

    def _remember(self, samples: Samples, table: ParsedTable | None) -> None:
        """Keep what checks and explanations need to know of the training rows."""
        share = np.average(self.classes_[samples.y] == self.pos_label_, weights=samples.weight)
        self.prevalence_ = float(share) if len(self.classes_) == 2 else None
        if table is not None:
            self.profile_ = make_profile(table, samples.weight, samples.y)
        self._check_state()
        view = self._predictor
        parts = ColumnParts(view.encoder)
        self.background_ = choose_background(parts, samples.X, samples.weight, view.rising_scores)

    def _check_state(self) -> None:
        """Prepare to score. A model with no profile takes its rows as any other method does."""
        self.threshold_ = self.probability_threshold_
        if hasattr(self, "profile_"):
            self._schema = Schema.of(self, self._encoder, origin_of(self), self.profile_)

    @property
    def _encoder(self) -> Any:
        if getattr(self, "encoder_", None) is not None:  # older model files lack the attribute
            return self.encoder_
        medians = self.profile_.numbers.summaries[:, 2] if hasattr(self, "profile_") else None
        return Unencoded(self._schema.origin if self._schema else origin_of(self), medians)

    @property
    def _predictor(self) -> Predictor:
        check_is_fitted(self, "decision_")
        labels, rare = tuple(self.classes_.tolist()), np.asarray(self.pos_label_).item()
        return Predictor(
            self._schema or Schema.of(self, self._encoder, origin_of(self)),
            self._encoder,
            self._encoded_scores,
            lambda _, scores: scores.argmax(axis=1),
            labels,
            Target.unnamed(labels, rare),
            rare,
            self.decision_,
            getattr(self, "prevalence_", None),
            lambda: self.background_.rows if hasattr(self, "background_") else typical_row(self),
            self.warn_drift,
        )

    def _encoded_scores(self, matrix: Rows) -> Floats:
        with budget(threads=self.n_jobs), serial_blas():
            return self._against_rest(self._pair_scores(matrix))

    def _joins_every_class(self) -> bool:
        if self._machines:
            return super()._joins_every_class()
        blend, decision = self.class_blend_, self.decision_
        has_thresholds = isinstance(decision, ClassDecision) and decision.thresholds is not None
        return has_thresholds and blend.n_classes == len(self.classes_)

    def _pair_scores(self, X: Rows) -> Floats:
        """Many classes have no pairs, and a column each."""
        return super()._pair_scores(X) if self._machines else self.class_blend_.score(X)

    def _against_rest(self, scores: Floats) -> Floats:
        """Releases 0.1.0 and 0.2.0 had pairs for many classes too, and calibrated their votes."""
        return super()._decide(scores) if self._machines else scores

    def _decide(self, scores: Floats) -> Any:
        if self._machines:
            return super()._decide(scores)
        return self.decision_.class_margins(self.decision_.probabilities(scores))

    def _choose(self, scores: Floats) -> Indices:
        return super()._choose(scores) if self._machines else self._decide(scores).argmax(axis=1)

    def _rising(self, scores: Floats) -> Floats:
        """Binary scores turned so that they rise with the positive class."""
        return -scores if scores.ndim == 1 and self.pos_label_ == self.classes_[0] else scores

    def _checked_pair_scores(self, X: Any) -> Floats:
        if self._schema is None:
            scores = super()._checked_pair_scores(X)
        else:
            rows = self._schema.parse(X, self.warn_drift, stacklevel=3)
            rows = (
                self._encoder.encode(rows)
                if isinstance(rows, dict)
                else check_rows(self, rows, reset=False)
            )
            with budget(threads=self.n_jobs), serial_blas():
                scores = self._pair_scores(rows)
        # `skewsvm predict --save` may have moved the threshold.
        return scores - self._rising(np.array([self.decision_.threshold]))

    def _shared_fits(self, candidates: Sequence[Candidate]) -> None:
        return None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _scored_rows(scores: Floats) -> Indices:
    return np.flatnonzero(~np.isnan(scores.reshape(len(scores), -1)[:, 0]))


def _by_given_row(scores: Floats, rows: Indices, count: int) -> Floats:
    """For each row given to `fit`, the score of the first of its cases that was tested, or NaN."""
    tested = _scored_rows(scores)
    found, first = np.unique(rows[tested], return_index=True)
    spread = np.full((count, *scores.shape[1:]), np.nan)
    spread[found] = scores[tested[first]]
    return spread

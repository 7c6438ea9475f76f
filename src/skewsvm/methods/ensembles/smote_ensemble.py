"""SMOTE, then an ensemble of undersampled SVMs."""

from skewsvm.core.forms import Form
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import estimator, integer, number, one_of, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.ensembles.bagging import VOTING, bag, draw_majority
from skewsvm.methods.sampling.synthesis import UsesSmote, grow_minority


@estimator
class SMOTEEnsembleSVC(Seeded, SVMMethod, UsesSmote):
    """SVMs that share one minority, enlarged by SMOTE, and each see as many majority rows.

    The steps are recalled from the paper, which may have used either kind of draw. The defaults
    are our choice, as are the details shared with `EnsembleSVC` and `SMOTESVC`.

    Parameters
    ----------
    amount : float, default=1.0
        Synthetic rows per minority row. The minority never grows past the majority.
    sampling : {'partition', 'bootstrap'}, default='partition'
        Cut the majority into disjoint parts, or draw from it with replacement.
    n_estimators : int, default=11
        Members. A partition ignores it: it has as many parts as the majority fills.
    voting : {'majority', 'weighted', 'value'}, default='majority'
        As in `EnsembleSVC`.

    Attributes
    ----------
    n_estimators_ : int
        The number of members.
    estimator_weights_ : ndarray of shape (n_estimators_,)
        As in `EnsembleSVC`.
    majority_samples_ : list of ndarray
        The majority rows that each member drew, repeats included.
    synthetic_rows_ : ndarray or sparse matrix
        The rows that were added.

    References
    ----------
    Y. Liu, A. An and X. Huang, "Boosting prediction accuracy on imbalanced datasets with SVM
    ensembles", PAKDD 2006.

    Examples
    --------
    >>> from skewsvm import SMOTEEnsembleSVC
    >>> X, y = [[value] for value in (*range(8), 12, 13)], [0] * 8 + [1, 1]
    >>> SMOTEEnsembleSVC(k_neighbors=1, random_state=0).fit(X, y).n_estimators_
    2
    """

    amount: float = setting(1.0, number(0))
    sampling: str = setting("partition", one_of("partition", "bootstrap"))
    n_estimators: int = setting(11, integer(1))
    voting: str = setting("majority", VOTING)

    def _fit_binary(self, task: Task) -> Form:
        grown = grow_minority(task, self.amount, self.k_neighbors)
        draws = task.once(
            "draws", lambda rng: draw_majority(grown, self.sampling, self.n_estimators, rng)
        )
        return bag(grown, draws, self.voting)

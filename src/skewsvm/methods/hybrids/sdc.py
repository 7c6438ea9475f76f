"""SMOTE with different costs."""

from skewsvm.core.forms import Form
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import estimator, number, one_of, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.costs.dec import class_costs
from skewsvm.methods.sampling.smote import UsesSmote, grow_minority


@estimator
class SDCSVC(Seeded, SVMMethod, UsesSmote):
    """SMOTE closes part of the gap between the classes, and different error costs the rest.

    We could not establish whether the paper counts the cost ratio before or after SMOTE; the
    default is our choice. Synthetic rows follow the rules of `SMOTESVC`.

    Parameters
    ----------
    amount : float, default=1.0
        Synthetic rows per minority row. The minority never grows past the majority.
    costs : {'after', 'before'}, default='after'
        C- / C+ is n+ / n-, counted after or before SMOTE. 'after' gives the classes equal total
        costs; 'before' corrects twice, and so flags more rows.

    Attributes
    ----------
    cost_ratio_ : float
        C- / C+.
    synthetic_rows_ : ndarray or sparse matrix
        The rows that were added.

    References
    ----------
    R. Akbani, S. Kwek and N. Japkowicz, "Applying support vector machines to imbalanced
    datasets", ECML 2004.

    Examples
    --------
    >>> from skewsvm import SDCSVC
    >>> X, y = [[value] for value in (*range(8), 12, 13)], [0] * 8 + [1, 1]
    >>> SDCSVC(k_neighbors=1, random_state=0).fit(X, y).cost_ratio_
    0.5
    """

    amount: float = setting(1.0, number(0))
    costs: str = setting("after", one_of("after", "before"))

    def _fit_binary(self, task: Task) -> Form:
        grown = grow_minority(task, self.amount, self.k_neighbors)
        ratio = grown.ratio if self.costs == "after" else task.ratio
        return grown.svm(class_costs(grown, ratio))

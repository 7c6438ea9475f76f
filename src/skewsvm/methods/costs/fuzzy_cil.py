"""FSVM-CIL: fuzzy SVMs for class imbalance learning."""

import numpy as np
from scipy.special import expit

from skewsvm.core.arrays import Floats
from skewsvm.core.forms import Form
from skewsvm.methods.base.method import SVMMethod
from skewsvm.methods.base.settings import POSITIVE, estimator, number, one_of, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.costs import memberships as derive
from skewsvm.methods.costs.dec import CostRatio, class_costs


@estimator
class FuzzyCILSVC(SVMMethod, CostRatio):
    """FSVM-CIL: different error costs, times a membership that falls with a row's distance.

    Three distances and two decays make the paper's six settings. Its formulas and its words differ
    twice, and we follow the words: distances are ordinary Euclidean ones, and 'hyp' is an absolute
    value. Our choices: 'lin' takes the largest distance within each class for 'cen' and over all
    rows otherwise; the first SVM of 'hyp' has the same C and kernel; where there are no vectors,
    as with a precomputed kernel, distances are measured in the kernel's feature space. The
    balanced cost ratio is the paper's.

    Parameters
    ----------
    distance : {'hyp', 'cen', 'sph'}, default='hyp'
        From the boundary of a plain SVM, the mean of the row's class, or the mean of all rows.
    decay : {'exp', 'lin'}, default='exp'
        ``2 / (1 + exp(beta d))``, or ``1 - d / (max d + delta)``.
    beta : float, default=0.5
        The steepness of 'exp'; the paper tunes it from 0.1 to 1. With 'cen' and 'sph' its effect
        depends on the scale of the columns.
    delta : float, default=1e-6
        Keeps the farthest row's membership above 0 for 'lin'.

    Attributes
    ----------
    memberships_ : ndarray
        One for each row whose weight is above 0, before the cost ratio.
    cost_ratio_ : float
        The ratio that was used.

    References
    ----------
    R. Batuwita and V. Palade, "FSVM-CIL: fuzzy support vector machines for class imbalance
    learning", IEEE Transactions on Fuzzy Systems 18, 2010.

    Examples
    --------
    >>> from skewsvm import FuzzyCILSVC
    >>> model = FuzzyCILSVC(distance="cen", beta=1.0).fit([[0], [1], [2], [6]], [0, 0, 0, 1])
    >>> model.memberships_.round(2)
    array([0.54, 1.  , 0.54, 1.  ])
    """

    distance: str = setting("hyp", one_of("hyp", "cen", "sph"))
    decay: str = setting("exp", one_of("exp", "lin"))
    beta: float = setting(0.5, number(0))
    delta: float = setting(1e-6, POSITIVE)

    def _fit_binary(self, task: Task) -> Form:
        if self.distance == "hyp":
            memberships = self._decay(np.abs(task.solve().scores))
        else:
            memberships = task.once("fuzzy-cil", lambda _: self._from_centres(task))
        memberships = derive.floored(task, memberships)
        task.report(memberships_=memberships)
        return task.solve(memberships * class_costs(task, self.cost_ratio)).form

    def _from_centres(self, task: Task) -> Floats:
        if self.distance == "cen":
            return derive.by_class_centre(task, self._decay)
        return self._decay(derive.distances_to_mean(task, np.arange(len(task))))

    def _decay(self, distances: Floats) -> Floats:
        if self.decay == "lin":
            return derive.linear_decay(distances, self.delta)
        return np.asarray(2 * expit(-self.beta * distances))

"""Margin calibration: different costs and different margins."""

from skewsvm.core.forms import Form
from skewsvm.methods.base.method import SVMMethod
from skewsvm.methods.base.settings import estimator, number, one_of, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.costs.dec import CostRatio, class_costs


@estimator
class MarginCalibratedSVC(SVMMethod, CostRatio):
    """SVM with different error costs that also asks a smaller margin of the majority.

    Minority rows should score at least 1 and majority rows at most ``-margin_ratio``, which moves
    the boundary towards the majority. The paper's equations were not available: this form and the
    rule for the margin are our choice. The result is a cost-sensitive SVM, rescaled and shifted,
    so tune the margin on a thresholded figure such as G-mean, never on ROC AUC. ``cost_ratio=1``
    gives Li and Shawe-Taylor's uneven margins.

    Parameters
    ----------
    margin_ratio : 'auto' or float, default='auto'
        The majority's margin over the minority's; above -1. 'auto' is ``(n+ / n-) ** power``.
    power : float, default=0.25
        How strongly 'auto' follows the imbalance. 0 gives equal margins.

    Attributes
    ----------
    margin_ratio_, cost_ratio_ : float
        The ratios that were used.

    References
    ----------
    C.-Y. Yang, J.-S. Yang and J.-J. Wang, "Margin calibration in SVM class-imbalanced learning",
    Neurocomputing 73, 2009.

    Examples
    --------
    >>> from skewsvm import MarginCalibratedSVC
    >>> model = MarginCalibratedSVC(power=0.5, C=10)
    >>> model.fit([[0], [1], [2], [3], [6]], [0, 0, 0, 0, 1]).margin_ratio_
    0.5
    """

    margin_ratio: float | str = setting("auto", one_of("auto") | number(-1, above=True))
    power: float = setting(0.25, number(0, 4))

    def _fit_binary(self, task: Task) -> Form:
        ratio = task.ratio**self.power if self.margin_ratio == "auto" else float(self.margin_ratio)
        task.report(margin_ratio_=ratio)
        return task.solve(class_costs(task, self.cost_ratio), margin=task.by_class(1.0, ratio)).form

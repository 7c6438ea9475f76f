"""Genetic oversampling ahead of an SVM."""

from skewsvm.core.forms import Form
from skewsvm.methods.base.method import SVMMethod
from skewsvm.methods.base.settings import estimator, one_of, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.sampling.genetic.search import GeneticSearch


@estimator
class GeneticSVC(SVMMethod, GeneticSearch):
    """SVM with artificial minority rows that a genetic algorithm has chosen and placed.

    An undersampled SVM gives support vectors. Each minority one yields `k_neighbors` artificial
    rows, each moved a little along `n_moves` columns. An individual is a set of such rows as a
    Gray-coded bit string, and its fitness is the G-mean, on real rows set aside, of the SVM on the
    support vectors and that set. Roulette selection, two-point crossover and bit flips evolve the
    population, and the best individual joins the data for the final SVM. Scale the columns first.

    The paper's literal form is ``keep_bits=False, fitness="gmean", final_fit="equal",
    validation=15 / 85``; it does much worse than the defaults. The population's size, the elite,
    the cap on generations and the number of bits are our choice. So are these rules: two-valued
    columns never move, and an artificial row has the weight of the row that it came from.

    Parameters
    ----------
    final_fit : {'balanced', 'equal', 'support'}, default='balanced'
        What the final SVM takes beside the best individual. 'balanced': all rows, at costs that
        balance the real ones, as undersampling did for the fitness. 'equal': all rows at equal
        costs, as in the paper. 'support': only the support vectors, which gives the very SVM that
        the fitness measured (with folds, the mean of their SVMs).

    Attributes
    ----------
    synthetic_rows_ : ndarray or sparse matrix
        The best individual's rows. If the search found that none help, there are none, and `fit`
        warns.
    fitness_history_ : ndarray of shape (n_generations + 1, 2)
        The best and the mean fitness of each generation; row 0 is the first population.
    best_fitness_ : float
        The best individual's fitness. The search has maximised it, so it overstates the G-mean
        on new rows.
    fitness_indices_ : ndarray
        The training rows that measured the fitness.

    References
    ----------
    J. Cervantes, D.-S. Huang, F. García-Lamont and A. López Chau, "A hybrid algorithm to improve
    the accuracy of support vector machines on skewed data-sets".

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from skewsvm import GeneticSVC
    >>> X, y = make_classification(300, 5, weights=[0.9], random_state=0)
    >>> model = GeneticSVC(random_state=0).fit(X, y)
    >>> bool(model.fitness_history_[-1, 0] == model.best_fitness_)
    True
    """

    final_fit: str = setting("balanced", one_of("balanced", "equal", "support"))

    def _fit_binary(self, task: Task) -> Form:
        evolved = self._search(task)
        if self.final_fit == "support":
            return evolved.fitness.model(evolved.chromosome)
        enlarged = task.with_synthetic(evolved.rows, evolved.weight)
        ratio = task.ratio if self.final_fit == "balanced" else 1.0
        minority = task.totals[0] / enlarged.totals[0] if self.rebalance else 1.0
        return enlarged.solve(enlarged.by_class(minority, ratio)).form

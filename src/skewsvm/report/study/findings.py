"""What a study found, in sentences and in a table of text."""

from skewsvm.errors import counted
from skewsvm.report.words import joined
from skewsvm.results.study import ALPHA, Analysis, StudyResults

# On fewer data sets, even a method that always wins has a Wilcoxon p-value above ALPHA.
_FEWEST_SETS = 6
_BETTER, _WORSE = "Significantly better than", "Significantly worse than"
_NEITHER = "Not significantly different from"


def p_text(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def p_clause(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def best_on(analysis: Analysis, name: str) -> list[str]:
    """The methods with the best figure on one data set, as it is printed."""
    shown = {method: round(mean, 3) for method, mean in analysis["means"][name].items()}
    pick = max if analysis["higher_is_better"] else min
    return [method for method, mean in shown.items() if mean == pick(shown.values())]


def headline(analysis: Analysis) -> str:
    ranks = {method: row["mean_rank"] for method, row in analysis["ranking"].items()}
    if not ranks:
        return "The methods cannot be ranked: on no data set did they all finish."
    where = f"{analysis['title']} on {counted(len(analysis['ranked_sets']), 'data set')}"
    leaders = [method for method, rank in ranks.items() if rank == min(ranks.values())]
    if len(ranks) == 1:
        return (
            f"{leaders[0]} has a mean of {analysis['ranking'][leaders[0]]['mean']:.3f} for {where}."
        )
    verb = "has" if len(leaders) == 1 else "share"
    return f"{joined(leaders)} {verb} the best mean rank by {where}."


def significance(analysis: Analysis) -> str:
    """By Friedman's test; empty if there is none."""
    if (test := analysis["friedman"]) is None:
        return ""
    return "statistically significant" if test["p_value"] < ALPHA else "not significant"


def verdicts(analysis: Analysis, control: str) -> list[str]:
    sentences = []
    if test := analysis["friedman"]:
        sentences.append(
            f"The differences in rank are {significance(analysis)} (Friedman chi-square "
            f"{test['statistic']:.2f}, {p_clause(test['p_value'])})."
        )
    if len(analysis["ranking"]) < 2:
        return sentences
    if control not in analysis["ranking"]:
        return [*sentences, f"The control, {control}, has no result to test the others against."]
    if len(analysis["ranked_sets"]) < _FEWEST_SETS:
        return [
            *sentences,
            f"The differences from {control} are not significant: Wilcoxon's test needs at least "
            f"{_FEWEST_SETS} data sets.",
        ]
    groups: dict[str, list[str]] = {_BETTER: [], _WORSE: [], _NEITHER: []}
    for method, row in analysis["ranking"].items():
        if versus := row["versus_control"]:
            side = _BETTER if versus["rank_sum_for"] > versus["statistic"] else _WORSE
            groups[side if versus["holm_p_value"] < ALPHA else _NEITHER].append(method)
    return sentences + [
        f"{relation} {control}: {joined(methods, most=40)}."
        for relation, methods in groups.items()
        if methods
    ]


def caveats(results: StudyResults) -> list[str]:
    """Each data set that was unusable or leaks, each failure, and what the ranks leave out."""
    sentences = [f"{name} was left out. {why}" for name, why in results["unusable"].items()]
    failures: dict[tuple[str, str], list[str]] = {}
    for name, facts in results["sets"].items():
        sentences += [f"{name}: {leak}" for leak in facts["leaks"]]
        for method, cell in facts["methods"].items():
            if cell["reason"]:
                failures.setdefault((method, cell["reason"]), []).append(name)
    sentences += [f"{m} has no result on {joined(on)}. {why}" for (m, why), on in failures.items()]
    ranked = results["analyses"][results["metric"]]["ranked_sets"]
    if unranked := [name for name in results["sets"] if name not in ranked]:
        sentences.append(f"Ranks and tests need every method, so they omit {joined(unranked)}.")
    return sentences


def ranking_table(analysis: Analysis, control: str) -> tuple[list[str], list[list[str]]]:
    """Headings, and a row for each method, best first."""
    headings = ["Method", "Mean rank", f"Mean {analysis['title']}", f"Minus {control}"]
    headings += ["Wins", "Ties", "Losses", "Wilcoxon p", "Holm p"]
    rows = []
    for method, row in analysis["ranking"].items():
        cells = [method, f"{row['mean_rank']:.2f}", f"{row['mean']:.3f}"]
        if versus := row["versus_control"]:
            cells += [f"{versus['mean_difference']:+.3f}"]
            cells += map(str, (versus["wins"], versus["ties"], versus["losses"]))
            cells += map(p_text, (versus["p_value"], versus["holm_p_value"]))
        rows.append(cells + [""] * (len(headings) - len(cells)))
    return headings, rows


def protocol(results: StudyResults) -> str:
    """How the figures were measured, in one sentence."""
    settings = results["settings"]
    repeats = f", drawn {settings['repeats']} times," if settings["repeats"] > 1 else ""
    search = "a full grid search" if settings["exhaustive"] else "a grid search with early stopping"
    boundary = "tuned thresholds" if settings["threshold"] == "tuned" else "untuned thresholds"
    return (
        f"Up to {settings['folds']} test folds{repeats} and {settings['inner_folds']} inner folds; "
        f"{search} for the goal {settings['goal']}; {boundary}; seed {settings['seed']}."
    )

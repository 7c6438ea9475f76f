"""The tables of one model's account, as text for the terminal and the page alike."""

from typing import Any, NamedTuple

from skewsvm.decision.goals import parse_goal
from skewsvm.report.ranking import MEASURES
from skewsvm.report.words import amount, percent, percent_range, ratio

_TITLES = {key: m.title for key, m in MEASURES.items()} | {"sensitivity": "Sensitivity (recall)"}
SUBGROUP_SHARES = {
    "flagged_share": "Rows flagged",
    "sensitivity": "Rare cases found",
    "false_positive_rate": "Other rows flagged",
}
PERIOD_SHARES = {
    "sensitivity": "Rare cases found",
    "false_positive_rate": "Other rows flagged",
    "precision": "Flags that are right",
}


class TextTable(NamedTuple):
    headings: list[str]
    rows: list[list[str]]


def figures(account: Any) -> TextTable:
    return TextTable(
        ["Figure", "Value", "95% interval"],
        [[title, *_with_interval(account, key)] for key, title in _TITLES.items()],
    )


def card_figures(held_out: Any, goal: str) -> TextTable:
    """The goal's own figure comes first, unless it is one of the usual ones."""
    values, intervals = held_out.figures, held_out.intervals
    titles = {key: title for key, title in _TITLES.items() if key in values}
    if "goal_value" in values and values["goal_value"] not in (values[key] for key in titles):
        titles = {"goal_value": f"The goal's {parse_goal(goal).figure}", **titles}
    ranges = {key: "{:.3f} to {:.3f}".format(*ends) for key, ends in intervals.items()}
    rows = [[title, f"{values[key]:.3f}", ranges.get(key, "-")] for key, title in titles.items()]
    width = 3 if intervals else 2
    return TextTable(["Figure", "Value", "95% interval"][:width], [row[:width] for row in rows])


def side_by_side(accounts: dict[str, Any]) -> TextTable:
    def cell(account: Any, key: str) -> str:
        return "-" if account[key] is None else "{} ({})".format(*_with_interval(account, key))

    rows = [[title, *(cell(a, key) for a in accounts.values())] for key, title in _TITLES.items()]
    return TextTable(["Figure", *accounts], rows)


def _with_interval(account: Any, key: str) -> list[str]:
    if account[key] is None:
        return ["-", "-"]
    return [f"{account[key]:.3f}", "{:.3f} to {:.3f}".format(*account["intervals"][key])]


def confusion(account: Any, labels: list[Any]) -> TextTable:
    weighted = account["weighted"]
    return TextTable(
        ["Actual \\ predicted", *map(str, labels), "Weight" if weighted else "Rows", "Recall"],
        [
            [
                str(label),
                *(amount(cell, weighted) for cell in (*row, sum(row))),
                f"{row[k] / sum(row):.3f}" if sum(row) else "-",
            ]
            for k, (label, row) in enumerate(zip(labels, account["confusion"], strict=True))
        ],
    )


def gains(account: Any) -> TextTable:
    weighted = account["weighted"]
    amounts = ("Weight", "Rare weight") if weighted else ("Rows", "Rare cases")
    has_money = account["gains"][0]["money_caught"] is not None
    return TextTable(
        ["Top", *amounts, "Recall", "Precision", "Lift", *["Of the money"] * has_money],
        [
            [
                percent(gain["share"]),
                amount(gain["flagged"], weighted),
                amount(gain["found"], weighted),
                percent(gain["sensitivity"]),
                percent(gain["precision"]),
                f"{gain['lift']:.1f}",
                *([percent(gain["money_caught"])] if has_money else []),
            ]
            for gain in (_in_whole_rows(gain, account) for gain in account["gains"])
        ],
    )


def _in_whole_rows(gain: Any, account: Any) -> Any:
    """Rows at the edge count in part. A reader checks the shares against the rounded counts."""
    if account["weighted"]:
        return gain
    flagged, found = max(round(gain["flagged"]), 1), round(gain["found"])
    recall = found / account["positives"]
    lift = recall / (flagged / account["rows"])
    return gain | {"sensitivity": recall, "precision": found / flagged, "lift": lift}


def risk(account: Any) -> TextTable:
    bands = {
        f"{k} of {len(account['calibration'])}": b for k, b in enumerate(account["calibration"], 1)
    }
    return TextTable(
        ["Band", "Rows", "Predicted", "Observed", "95% interval"],
        [
            [
                name,
                f"{band['rows']:,}",
                percent(band["predicted"]),
                percent(band["observed"]),
                percent_range(band["interval"]),
            ]
            for name, band in {**bands, "All": account["risk"]}.items()
        ],
    )


def capacity(account: Any) -> TextTable:
    found = account["capacity"]
    unit = "Weight" if account["weighted"] else "Rows"
    ways = {unit: found}
    if found["by_probability"]:
        ways = {
            f"{unit} by expected loss": found,
            f"{unit} by probability": found["by_probability"],
        }
    ways |= {f"Entities: {entity['column']}": entity for entity in found["entities"]}
    titles = {"precision": "Precision", "sensitivity": "Recall"}
    titles |= {"money_caught": "Money caught"} if account["money"] else {}
    return TextTable(
        ["Top", "Flagged", *titles.values()],
        [
            [name, amount(way["flagged"]), *(_share(way, key) for key in titles)]
            for name, way in ways.items()
        ],
    )


def subgroups(by: Any) -> TextTable:
    return _shares(by["column"], by["groups"], SUBGROUP_SHARES)


def ratios(by: Any) -> TextTable:
    return TextTable(
        [by["column"], *SUBGROUP_SHARES.values()],
        [
            [g["name"], *(ratio_to_best(by, g, key) for key in SUBGROUP_SHARES)]
            for g in by["groups"]
        ],
    )


def ratio_to_best(by: Any, group: Any, key: str) -> str:
    if by["best"].get(key) == group["name"]:
        return "best served"
    if (times := group["ratios"].get(key)) is None:
        return "-"
    return "{} ({}-{})".format(*map(ratio, (times["value"], *times["interval"])))


def periods(time: Any) -> TextTable:
    titles = PERIOD_SHARES | {"sensitivity": "Recall", "precision": "Precision"}
    return _shares(time["unit"].capitalize(), time["periods"], titles)


def ranking_and_risk(heading: str, groups: list[Any]) -> TextTable:
    """Of subgroups or periods, with the money that is caught if there are amounts."""
    has_money = any(group["money_caught"] is not None for group in groups)

    def cells(group: Any) -> list[str]:
        area, risk = group["roc_auc"], group["risk"]
        ends = group["intervals"].get("roc_auc")
        return [
            group["name"],
            "-" if area is None else "{:.2f} ({:.2f}-{:.2f})".format(area, *ends),
            percent(risk["predicted"]) if risk else "-",
            _bracketed(risk["observed"], risk["interval"]) if risk else "-",
            *[_share(group, "money_caught")] * has_money,
        ]

    headings = [heading, "ROC AUC", "Predicted", "Observed risk", *["Money caught"] * has_money]
    return TextTable(headings, list(map(cells, groups)))


def pending(found: Any) -> TextTable:
    def cells(name: str, part: Any) -> list[str]:
        expected = "-"
        if part["positives"] is not None:
            low, high = map(amount, part["interval"])
            expected = f"{amount(part['positives'], True)} ({low}-{high})"
        shares = (
            "-" if part[k] is None else percent(part[k]) for k in ("precision", "sensitivity")
        )
        return [name, f"{part['rows']:,}", f"{part['flagged']:,}", expected, *shares]

    return TextTable(
        [
            "Pending",
            "Rows",
            "Flagged",
            "Expected rare" + " weight" * bool(found["weighted"]),
            "Precision",
            "Recall",
        ],
        [cells(name, part) for name, part in found["pending"]["periods"].items()],
    )


def paired_title(found: Any, key: str) -> str:
    figure = parse_goal(found["goal"]).figure
    titles = {"goal_value": figure[0].upper() + figure[1:], "money_caught": "Money caught"}
    return (_TITLES | titles)[key]


def against(found: Any) -> TextTable:
    return TextTable(
        ["Figure", "This model", "The other", "Difference", "95% interval"],
        [
            [
                paired_title(found, key),
                f"{pair['model']:.3f}",
                f"{pair['other']:.3f}",
                f"{pair['difference']:+.3f}",
                "{:+.3f} to {:+.3f}".format(*pair["interval"]),
            ]
            for key, pair in found["against"]["figures"].items()
        ],
    )


def _bracketed(share: float, interval: list[float]) -> str:
    low, high = (percent(end)[:-1] for end in interval)
    return f"{percent(share)} ({low}-{high})"


def _share(figures: Any, key: str) -> str:
    return "-" if figures[key] is None else _bracketed(figures[key], figures["intervals"][key])


def _shares(heading: str, groups: list[Any], titles: dict[str, str]) -> TextTable:
    return TextTable(
        [heading, "Rows", "Rare", *titles.values()],
        [
            [
                group["name"],
                f"{group['rows']:,}",
                f"{group['positives']:,}",
                *(_share(group, key) for key in titles),
            ]
            for group in groups
        ],
    )

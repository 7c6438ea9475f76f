"""The tables of one model's account, as text for the terminal and the page alike."""

from typing import Any, NamedTuple

from skewsvm.report.ranking import MEASURES
from skewsvm.report.words import amount, percent, percent_range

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
    return TextTable(
        ["Top", *amounts, "Of all rare", "Precision", "Lift"],
        [
            [
                percent(gain["share"]),
                amount(gain["flagged"], weighted),
                amount(gain["found"], weighted),
                percent(gain["sensitivity"]),
                percent(gain["precision"]),
                f"{gain['lift']:.1f}",
            ]
            for gain in account["gains"]
        ],
    )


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


def subgroups(account: Any) -> TextTable:
    return _shares(account["by"]["column"], account["by"]["groups"], SUBGROUP_SHARES)


def periods(time: Any) -> TextTable:
    return _shares(time["unit"].capitalize(), time["periods"], PERIOD_SHARES)


def _shares(heading: str, groups: list[Any], titles: dict[str, str]) -> TextTable:
    def cell(group: Any, key: str) -> str:
        if group[key] is None:
            return "-"
        low, high = (percent(end)[:-1] for end in group["intervals"][key])
        return f"{percent(group[key])} ({low}-{high})"

    return TextTable(
        [heading, "Rows", "Rare", *titles.values()],
        [
            [
                group["name"],
                f"{group['rows']:,}",
                f"{group['positives']:,}",
                *(cell(group, key) for key in titles),
            ]
            for group in groups
        ],
    )

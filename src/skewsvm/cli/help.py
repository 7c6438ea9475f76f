"""A command's --help, with its options under headings."""

from typing import Any

from typer.core import TyperCommand

_MAIN = "Options"
# A flag that is not named here stands under the main heading.
_TOPICS = {
    "Columns and classes": "drop drop-class free-text number category weight weight-kind "
    "increasing decreasing",
    "Events in time": "time entity label-delay since observe",
    "Threshold and capacity": "threshold top per amount prevalence save",
    "Reasons": "reasons raising-only reason-columns",
    "Testing": "group folds repeats validation by against metric control",
    "Tuning": "param inner-folds exhaustive seed",
    "Speed and size": "time-budget max-rows jobs scheduler",
    "File format": "separator decimal encoding header-line sheet missing date-format",
}
_TOPIC_OF = {f"--{name}": topic for topic, names in _TOPICS.items() for name in names.split()}


class GroupedHelp(TyperCommand):
    """Typer groups options only through Rich, which is slow to import and reads text as markup."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {
            heading: [] for heading in ("Arguments", _MAIN, *_TOPICS)
        }
        for parameter in self.get_params(ctx):
            if (record := parameter.get_help_record(ctx)) is None:
                continue
            if parameter.param_type_name == "argument":
                sections["Arguments"].append(record)
                continue
            name, *former = (each for each in parameter.opts if each.startswith("--"))
            if former:  # They still work, but are not shown.
                record = f"{name} {parameter.metavar}", record[1]
            sections[_TOPIC_OF.get(name, _MAIN)].append(record)
        for topic in _TOPICS:
            if len(sections[topic]) == 1:
                sections[_MAIN].insert(-1, sections[topic].pop())  # before --help
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)

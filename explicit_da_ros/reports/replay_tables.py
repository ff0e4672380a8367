"""A replay's summary as tables of text, for the page and for the terminal."""

from typing import Any, NamedTuple

from rich import box, table
from rich.console import Console
from rich.text import Text

from explicit_da_ros.reports.collision_results import TITLES
from explicit_da_ros.reports.lane_change_curves import HEADINGS, figure_text

Summary = dict[str, Any]

LANE_CHANGE_HEADLINES = ("lead", "false_alarms", "miss")
COLLISION_HEADLINES = ("warned_0.5", "lead_time", "false_warnings_per_hour", "auc_0.5")
WARNINGS = {
    "before_contact": "Warnings before a contact",
    "false": "False warnings",
    "braked": "Warnings after which the brake acted",
    "after_contact": "Warnings just after a contact",
    "unknown": "Warnings whose outcome is unknown",
}


class Table(NamedTuple):
    head: list[str]
    rows: list[list[str]]


def _predictors(task: Summary) -> Summary:
    return {**{f"Model {name}": figures for name, figures in task["models"].items()}, **task["baselines"]}


def _count(number: int | None) -> str:
    return "unknown" if number is None else str(number)


def lane_change_table(task: Summary, brief: bool = False) -> Table:
    names = LANE_CHANGE_HEADLINES if brief else tuple(HEADINGS)
    rows = [
        [name, *(figure_text(figures.get(key)) for key in names)]
        for name, figures in _predictors(task).items()
    ]
    return Table(["Lane changes", *(HEADINGS[name] for name in names)], rows)


def collision_table(task: Summary, brief: bool = False) -> Table:
    """Figures that no predictor has, for lack of contacts or of safe driving, are left out."""
    predictors = _predictors(task)
    columns = predictors.values()
    rows = [["Contacts warned of", *(_count(each["warned_contacts"]) for each in columns)]]
    rows += [
        [title, *(_count(each["warnings"][name]) for each in columns)] for name, title in WARNINGS.items()
    ]
    for name in (
        COLLISION_HEADLINES if brief else [name for name in TITLES if name not in COLLISION_HEADLINES]
    ):
        if any(each[name]["value"] is not None for each in columns):
            rows.append([TITLES[name], *(figure_text(each[name]) for each in columns)])
    return Table(["Collisions", *predictors], rows if brief else rows[1 + len(WARNINGS) :])


def lane_change_truth(task: Summary) -> str:
    crossings, minutes = task["crossings"], task["follow_minutes"]
    return f"Lane changes found in hindsight: {crossings}. Lane keeping: {minutes:.1f} minutes."


def collision_truth(task: Summary) -> str:
    if task["truth"] == "unknown":
        return "No collision topic was recorded, so it is unknown which warnings were right."
    minutes = next(iter(task["models"].values()))["safe_minutes"]
    partly = " Recordings with no collision topic count as unknown." * (task["truth"] != "known")
    return f"Contacts: {task['contacts']}. Safe driving: {minutes:.1f} minutes.{partly}"


def requirements_table(summary: Summary) -> Table:
    rows = [
        [
            check["requirement"],
            check["model"],
            "unknown" if check["value"] is None else f"{check['value']:.4g}",
            "met" if check["met"] else "NOT MET",
        ]
        for check in summary["requirements"]
    ]
    return Table(["Requirement", "Model", "Value", "Result"], rows)


def print_summary(summary: Summary) -> None:
    """Everything goes through `Text`, so that a name is never taken for markup or a terminal code."""
    console = Console(highlight=False)

    def plain(text: str) -> Text:
        return Text("".join(letter if letter.isprintable() else "?" for letter in text))

    def show(content: Table) -> None:
        columns = (table.Column(plain(heading), overflow="fold") for heading in content.head)
        printed = table.Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
        for row in content.rows:
            printed.add_row(*map(plain, row))
        console.print(printed)

    for recording in summary["recordings"]:
        for problem in recording["problems"]:
            Console(stderr=True, soft_wrap=True).print(plain(f"warning: {recording['name']}: {problem}"))
    if task := summary["lane_change"]:
        console.print(plain(lane_change_truth(task)))
        show(lane_change_table(task, brief=True))
    if task := summary["collision"]:
        console.print(plain(collision_truth(task)))
        show(collision_table(task, brief=True))
    if summary["requirements"]:
        show(requirements_table(summary))

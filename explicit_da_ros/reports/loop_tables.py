"""The closed loop's results as tables for a terminal."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.table import Column, Table

from explicit_da_ros.simulation.outcomes import Outcome
from explicit_da_ros.simulation.suite import Result


def demo_table(results: Sequence[Result]) -> Table:
    table = _table("Scenario", "Without predictions", "With them", "What the brake did")
    for result in results:
        helped = result.outcomes["both"]
        actions = ", ".join(f"{state} at {time:.1f} s" for state, time in helped.first_action.items())
        table.add_row(result.name, _ending(result.outcomes["none"]), _ending(helped), actions or "nothing")
    return table


def conflict_table(report: Mapping[str, Any]) -> Table:
    table = _table(
        "Conflict", "Crashes without", "With both", "Collision only", "Lane change only", "Median impact left"
    )
    counts = (
        "crashes_without",
        "crashes_with",
        "crashes_with_collision_only",
        "crashes_with_lane_change_only",
    )
    rows = {f"{row['kind']}, {row['setting']}": row for row in report["conflict_kinds"]} | {"all": report}
    for name, row in rows.items():
        speeds = row["remaining_impact_speeds"]
        table.add_row(
            name, *(str(row[key]) for key in counts), f"{statistics.median(speeds):.1f} m/s" if speeds else ""
        )
    return table


def benign_table(report: Mapping[str, Any]) -> Table:
    table = _table("Benign", "Drives", "Hard brakes", "Their cause", "Any action", "Distance")
    for name, row in ({row["kind"]: row for row in report["benign_kinds"]} | {"all": report}).items():
        table.add_row(
            name,
            str(row["benign"]),
            str(row["false_brakes"]),
            _counts(row["false_brakes_by_cause"]),
            _counts(row["benign_with_any_action"]),
            f"{row['distance_share']:.1%}" if row["benign"] else "",
        )
    return table


def _table(first: str, *columns: str) -> Table:
    return Table(Column(first, no_wrap=True), *columns, box=box.SIMPLE_HEAD, pad_edge=False)


def _ending(outcome: Outcome) -> str:
    return f"crash at {outcome.impact_speed:.1f} m/s" if outcome.crashed else "no contact"


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{state} {count}" for state, count in counts.items())

"""The closed-loop proof: which scenarios run with which predictions, and the figures that come of it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import count, islice
from typing import Any, Literal

from explicit_da_ros.simulation.outcomes import Drive, Outcome, avoidable, judge
from explicit_da_ros.simulation.scenarios import BENIGN, CONFLICTS, scenario

# Which predictions the brake has.
Mode = Literal["none", "both", "collision", "lane_change"]
Run = Callable[[Mode, Sequence[str]], list[Drive]]  # drives the named scenarios, in order
BENIGN_SEEDS = 10_000  # after the first seed, so that no look serves twice


@dataclass(frozen=True)
class Result:
    name: str
    outcomes: dict[Mode, Outcome]

    @property
    def kind(self) -> str:
        return self.name.partition(":")[0]

    @property
    def setting(self) -> str:
        return "highway" if int(self.name.partition(":")[2]) % 2 else "town"


def names(kinds: Sequence[str], first_seed: int) -> Iterator[str]:
    """Every kind in turn, once in town and once on the highway, without end."""
    return (f"{kinds[index // 2 % len(kinds)]}:{first_seed + index}" for index in count())


def run_suite(run: Run, conflicts: int, benign: int, first_seed: int = 0) -> dict[str, Any]:
    """Take the first `conflicts` avoidable crashes and the first `benign` drives, and report on them."""
    candidates, left_out = names(list(CONFLICTS), first_seed), {}
    drives = list(islice(names(list(BENIGN), first_seed + BENIGN_SEEDS), benign))
    outcomes: dict[str, dict[Mode, Outcome]] = {}

    def record(mode: Mode, chosen: Sequence[str]) -> list[Drive]:
        driven = run(mode, chosen)
        for name, drive in zip(chosen, driven, strict=True):
            outcomes.setdefault(name, {})[mode] = judge(drive)
        return driven

    crashes: list[str] = []
    while batch := list(islice(candidates, conflicts - len(crashes))):
        for name, drive in zip(batch, record("none", batch), strict=True):
            if drive.impact_speed is None:
                left_out[name] = "no crash"
            elif not avoidable(scenario(name), drive):
                left_out[name] = "unavoidable"
            else:
                crashes.append(name)
    record("none", drives)
    record("both", crashes + drives)
    for name in crashes:  # where the lane changes never came into play, taking them away changes nothing
        outcomes[name]["collision"] = outcomes[name]["both"]
    record("collision", [name for name in crashes if "cut_in" in outcomes[name]["both"].first_action])
    record("lane_change", crashes)
    results = [[Result(name, outcomes[name]) for name in chosen] for chosen in (crashes, drives)]
    return summarise(results[0], results[1], left_out)


def summarise(
    conflicts: Sequence[Result], benign: Sequence[Result], left_out: Mapping[str, str]
) -> dict[str, Any]:
    return {
        **_conflict_figures(conflicts),
        **_benign_figures(benign),
        "conflict_kinds": [
            {"kind": kind, "setting": setting, **_conflict_figures(group)}
            for kind in CONFLICTS
            for setting in ("town", "highway")
            if (group := [result for result in conflicts if (result.kind, result.setting) == (kind, setting)])
        ],
        "benign_kinds": [
            {"kind": kind, **_benign_figures(group)}
            for kind in BENIGN
            if (group := [result for result in benign if result.kind == kind])
        ],
        "left_out": dict(left_out),
        "scenarios": [asdict(result) for result in (*conflicts, *benign)],
    }


def _conflict_figures(results: Sequence[Result]) -> dict[str, Any]:
    def crashes(mode: Mode) -> int:
        return sum(result.outcomes[mode].crashed for result in results)

    remaining = [result.outcomes for result in results if result.outcomes["both"].crashed]
    return {
        "crashes_without": crashes("none"),
        "crashes_with": crashes("both"),
        "crashes_with_collision_only": crashes("collision"),
        "crashes_with_lane_change_only": crashes("lane_change"),
        "remaining_impact_speeds": [outcomes["both"].impact_speed for outcomes in remaining],
        "their_impact_speeds_without": [outcomes["none"].impact_speed for outcomes in remaining],
    }


def _benign_figures(results: Sequence[Result]) -> dict[str, Any]:
    helped = [result.outcomes["both"] for result in results]
    causes = Counter(outcome.hard_brake for outcome in helped if outcome.hard_brake)
    free = sum(result.outcomes["none"].distance for result in results)
    return {
        "benign": len(results),
        "false_brakes": causes.total(),
        "false_brakes_by_cause": dict(causes),
        "benign_with_any_action": dict(
            Counter(state for outcome in helped for state in outcome.first_action)
        ),
        "benign_crashes": sum(outcome.crashed for outcome in helped),
        "distance_share": sum(outcome.distance for outcome in helped) / free if free else None,
    }

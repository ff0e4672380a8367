"""Thresholds on a replay's figures, for continuous integration."""

import operator
import re
from dataclasses import dataclass
from typing import Any

from explicit_da_ros.collision import metrics
from explicit_da_ros.collision.settings import Decision
from explicit_da_ros.errors import InputError

FIGURES = {
    "lane_change": (
        *("lead", "false_alarms", "frequency", "delay", "miss"),
        *("false_alarms_at_autoware_lead", "false_alarms_at_1.2_s"),
    ),
    "collision": tuple(metrics.figures([], Decision())),
}
COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}


@dataclass(frozen=True)
class Requirement:
    text: str
    task: str
    figure: str
    comparison: str
    threshold: float

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        parts = re.fullmatch(r"\s*([\w-]+)\.([\w.]+)\s*([<>]=?)\s*(\d+\.?\d*|\.\d+)\s*", text)
        if not parts:
            raise InputError(f"--require {text!r} is not of the form 'lane_change.false_alarms<=2'")
        task = parts[1].replace("-", "_")
        if parts[2] not in FIGURES.get(task, ()):
            known = "; ".join(f"{task}: {', '.join(names)}" for task, names in FIGURES.items())
            raise InputError(f"--require {text!r} names no figure; there are {known}")
        return cls(text.strip(), task, parts[2], parts[3], float(parts[4]))

    def check(self, summary: dict[str, Any]) -> list[dict[str, Any]]:
        """One result for each model. A figure that the recordings cannot give does not meet a requirement."""
        models = summary[self.task]["models"] if summary[self.task] else {"any model": {}}
        results = []
        for name, figures in models.items():
            value = figures.get(self.figure, {}).get("value")
            met = value is not None and COMPARISONS[self.comparison](value, self.threshold)
            results.append({"requirement": self.text, "model": name, "value": value, "met": met})
        return results

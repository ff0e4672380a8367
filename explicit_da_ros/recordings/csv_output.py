"""CSV files in which users' text stays text when a spreadsheet opens them."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import TextIO

import numpy as np

from explicit_da_ros.arrays import Floats, Ints

LANE_CHANGE_COLUMNS = ("time", "id", "left", "follow", "right", "decision")
COLLISION_COLUMNS = ("time", "probability", "warning")
DECISIONS = ("left", "follow", "right", "unknown")  # so that -1 indexes `unknown`

# What a spreadsheet would run as a formula. A plain signed number is harmless.
FORMULA = r"(?![-+]?\d+(?:\.\d+)?\Z)\s*[-=+@\t\r]"


@lru_cache(maxsize=1 << 15)
def text_cell(text: str) -> str:
    """Text as one cell, behind an apostrophe if it looks like a formula."""
    if re.match(FORMULA, text):
        text = f"'{text}"
    if re.search(r'[",;\t\r\n]', text):
        text = '"' + text.replace('"', '""') + '"'
    return text


def csv_line(values: Iterable[object]) -> str:
    """One row. None and NaN are empty, booleans are 0 and 1, and numbers keep all their digits."""
    return ",".join(map(_cell, values)) + "\n"


def _cell(value: object) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    return str(value) if isinstance(value, int | float | np.number) else text_cell(str(value))


def open_csv(path: Path, header: Sequence[str]) -> TextIO:
    """Start a file that the caller writes lines to, and closes."""
    file = path.open("w", encoding="utf-8", newline="")
    file.write(csv_line(header))
    return file


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with open_csv(path, header) as file:
        file.writelines(map(csv_line, rows))


def lane_change_lines(
    time: float | Floats, ids: Sequence[str], probabilities: Floats, decisions: Ints
) -> str:
    """Rows under `LANE_CHANGE_COLUMNS`, for one instant or with a time for each row."""
    times = [repr(float(time))] * len(ids) if np.ndim(time) == 0 else map(repr, np.asarray(time).tolist())
    # One formatting call for all rows is twice as fast as one a row. `%.0s` swallows a NaN.
    layouts = ("%s,%s,%.6f,%.6f,%.6f,%s\n", "%s,%s,%.0s,%.0s,%.0s,%s\n")
    layout = "".join([layouts[empty] for empty in np.isnan(probabilities[:, 0]).tolist()])
    names = [DECISIONS[decision] for decision in decisions.tolist()]
    cells = zip(times, map(text_cell, ids), *probabilities.T.tolist(), names, strict=True)
    return layout % tuple(chain.from_iterable(cells))


def collision_line(time: float, probability: float | None, warning: bool | None) -> str:
    """A row under `COLLISION_COLUMNS`. With no verdict, pass None twice."""
    return csv_line([round(time, 9), None if probability is None else round(float(probability), 6), warning])

"""An experiment's results over several seeds, beside the values that a paper printed."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd


def write_seed_table(
    folder: Path, runs: Sequence[Mapping[str, object]], paper: Mapping[tuple[str, str], Sequence[float]]
) -> str:
    """Write `runs.csv` and `table.md`, and return the table.

    A run holds `b`, `model`, `seed` and its metrics. `paper` gives the same metrics by b and model.
    """
    frame = pd.DataFrame(runs)
    frame.to_csv(folder / "runs.csv", index=False)
    metrics = [name for name in frame.columns if name not in ("b", "model", "seed")]
    rows = [["b", "Model", *metrics, "Paper"], ["---"] * (len(metrics) + 3)]
    for (size, model), group in frame.groupby(["b", "model"], sort=False):
        spreads = [
            "undefined"
            if group[name].isna().any()
            else f"{group[name].mean():.3f} ± {group[name].std(ddof=0):.3f}"
            for name in metrics
        ]
        printed = " / ".join(f"{value:.3f}" for value in paper.get((str(size), str(model)), ()))
        rows.append([str(size), str(model), *spreads, printed])
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    (folder / "table.md").write_text(table, encoding="utf-8")
    return table

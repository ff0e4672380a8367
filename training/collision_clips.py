"""Render the clips behind the shipped collision model and its figures. Run it again to resume."""

from pathlib import Path
from typing import Annotated, Any

import typer

from explicit_da_ros.errors import explained
from explicit_da_ros.simulation.scenes.clips import record_clips

# By folder: seeds, and how their episodes are drawn. No two folders share a look or a set of textures,
# but for `validation`, which shares one set with `mixed`.
SETS: dict[str, tuple[list[int], dict[str, Any]]] = {
    "mixed": ([*range(1000), *range(2650, 3700)], {}),
    "bridge": (list(range(10_000, 11_050)), {"bridge_share": 0.85}),
    "calm": (list(range(12_000, 12_450)), {"bridge_share": 0.7, "conflict_share": 0.45}),
    "more": (list(range(20_000, 22_400)), {"bridge_share": 0.5}),
    "highway": (list(range(30_000, 31_700)), {"bridge_share": 0.75, "conflict_share": 0.75, "highway": True}),
    "validation": (list(range(2500, 2650)), {}),
    "highway_validation": (
        list(range(40_000, 40_300, 3)),
        {"bridge_share": 0.75, "conflict_share": 0.75, "highway": True},
    ),
    "threshold": (
        list(range(200_000, 200_400)),
        {"bridge_share": 0.6, "conflict_share": 0, "drive_seconds": 15},
    ),
    "test": (list(range(300_000, 301_000, 4)), {}),
}


def main(
    out: Annotated[Path, typer.Argument(help="Gets one folder of clips for each set.")],
    only: Annotated[list[str] | None, typer.Option(help=f"One of {', '.join(SETS)}; repeatable.")] = None,
    width: Annotated[int, typer.Option(min=64, max=1920, help="Of the 2:1 clips, in pixels.")] = 320,
) -> None:
    if unknown := set(only or ()) - set(SETS):
        raise typer.BadParameter(f"there is no set {min(unknown)!r}")
    for name in only or SETS:
        seeds, options = SETS[name]
        record_clips(out / name, seeds, size=(width // 8 * 8, width // 8 * 4), **options)


if __name__ == "__main__":
    with explained():
        typer.run(main)

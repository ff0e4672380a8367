"""`explicit-da replay`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from explicit_da_ros.cli.options import (
    Device,
    FrameRate,
    ImageTopic,
    MapFile,
    MapFrame,
    ObjectsTopic,
    Overwrite,
)
from explicit_da_ros.outputs import staged

UNMET = 3  # exit status; 1 is an error, and 2 a mistake in the command line


def replay(
    recordings: Annotated[
        list[Path], typer.Argument(help="Bags, track tables, videos or folders of frames.")
    ],
    out: Annotated[Path, typer.Option(help="Folder for the results.")],
    model: Annotated[
        list[Path] | None,
        typer.Option(
            help="A bundle of either task, or `shipped`. Repeat it to compare.", show_default="shipped"
        ),
    ] = None,
    require: Annotated[
        list[str] | None,
        typer.Option(
            help=f"Exit with {UNMET} unless this holds, as in 'lane_change.false_alarms<=2'. Repeatable."
        ),
    ] = None,
    map_file: MapFile = None,
    map_frame: MapFrame = "map",
    objects_topic: ObjectsTopic = None,
    image_topic: ImageTopic = None,
    collision_topic: Annotated[
        str | None, typer.Option(help="A bag's contacts topic, if it has several.")
    ] = None,
    rate: FrameRate = None,
    only: Annotated[
        Literal["lane-change", "collision"] | None, typer.Option(help="Run one predictor.")
    ] = None,
    mcap: Annotated[bool, typer.Option("--mcap", help="Also write the outputs as a bag.")] = False,
    report: Annotated[bool, typer.Option(help="Draw report.html.")] = True,
    device: Device = "cpu",
    threads: Annotated[int, typer.Option(min=1, help="CPU threads of each network.")] = 1,
    overwrite: Overwrite = False,
) -> None:
    """Run both predictors over recordings, and judge them by what happened next."""
    from explicit_da_ros.replay import run
    from explicit_da_ros.replay.models import choose_models
    from explicit_da_ros.replay.recording import Reading
    from explicit_da_ros.replay.requirements import Requirement
    from explicit_da_ros.reports import replay_tables

    job = run.Job(
        recordings,
        choose_models(model or [], device, threads),
        Reading(map_file, map_frame, objects_topic, image_topic, collision_topic, rate, only),
        [Requirement.parse(text) for text in require or []],
        output_bags=mcap,
        pictures=report,
    )
    with staged(out, overwrite) as folder:
        results = run.replay(job, folder)
        if report:
            from explicit_da_ros.reports.replay_page import write_page

            write_page(results, folder / "report.html")
    replay_tables.print_summary(results.summary)
    typer.echo(f"Wrote {out / 'report.html' if report else out}")
    if not all(check["met"] for check in results.summary["requirements"]):
        raise typer.Exit(UNMET)

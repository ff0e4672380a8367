"""`explicit-da lane-change`: the commands that run a model. None of them needs torch."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from explicit_da_ros.cli import lane_change_training
from explicit_da_ros.cli.lane_change_common import TrackFiles, print_figures, read_all
from explicit_da_ros.cli.options import Device, MapFile, MapFrame, Model, ObjectsTopic, Overwrite
from explicit_da_ros.errors import InputError
from explicit_da_ros.outputs import check_free, staged

if TYPE_CHECKING:
    from explicit_da_ros.lane_change.drives import Drive

app = typer.Typer(help="Train, run and judge the lane-change predictor.", no_args_is_help=True)
app.command()(lane_change_training.train)
app.command()(lane_change_training.adapt)

TrackFile = Annotated[Path, typer.Argument(help="A track table, an NGSIM table or a bag.")]
ROWS_AT_ONCE = 50_000
NO_VERDICT = "no vehicle got a verdict: none is on the map's lanes, in their direction, for half a second"


@app.command()
def predict(
    tracks: TrackFile,
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    map_file: MapFile = None,
    model: Model = None,
    device: Device = "cpu",
    objects_topic: ObjectsTopic = None,
    map_frame: MapFrame = "map",
    overwrite: Overwrite = False,
) -> None:
    """Write time, id, left, follow, right and the decision for each row of the input."""
    from explicit_da_ros.lane_change.labels import UNKNOWN
    from explicit_da_ros.lane_change.predictor import LaneChangePredictor
    from explicit_da_ros.recordings.csv_output import LANE_CHANGE_COLUMNS, lane_change_lines, open_csv
    from explicit_da_ros.recordings.track_sources import load_tracks

    check_free(out, overwrite)
    table, lane_map = load_tracks(tracks, map_file, objects_topic, map_frame)
    verdicts = LaneChangePredictor(lane_map, model, device).predict(table)
    with staged(out, overwrite) as draft, open_csv(draft, LANE_CHANGE_COLUMNS) as file:
        for first in range(0, len(table), ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            ids, probabilities = table.ids[rows].tolist(), verdicts.probabilities[rows]
            file.write(lane_change_lines(table.time[rows], ids, probabilities, verdicts.decisions[rows]))
    known = int((verdicts.decisions != UNKNOWN).sum())
    for warning in [*verdicts.faults, *([] if known else [NO_VERDICT])]:
        typer.echo(f"warning: {warning}", err=True)
    typer.echo(f"Wrote {out}: {len(table)} rows, {known} with a verdict.")


@app.command()
def evaluate(
    tracks: TrackFiles,
    out: Annotated[Path | None, typer.Option(help="A folder for metrics.json and curves.png.")] = None,
    map_file: MapFile = None,
    model: Model = None,
    device: Device = "cpu",
    objects_topic: ObjectsTopic = None,
    map_frame: MapFrame = "map",
    overwrite: Overwrite = False,
) -> None:
    """Compare the model with Autoware's rules and with time to line crossing. It needs no labels."""
    from explicit_da_ros.lane_change.predictor import LaneChangePredictor
    from explicit_da_ros.lane_change.scoreboard import Scoreboard
    from explicit_da_ros.progress import progress
    from explicit_da_ros.reports.lane_change_curves import evaluation_figure

    if out:
        check_free(out, overwrite)
    drives: list[Drive] = []
    for table, lane_map in read_all(tracks, map_file, objects_topic, map_frame):
        predictor = LaneChangePredictor(lane_map, model, device, on_drive=drives.append)
        predictor.predict(table)
    board = Scoreboard(predictor.settings, tune=True)
    for drive in progress(drives, "Scoring"):
        board.add(drive)
    summary = board.summary()
    if not summary["predictors"]:
        raise InputError(
            "nothing to score: no vehicle is on the map's lanes, in their direction, for over 6 s"
        )
    typer.echo(
        f"{summary['crossings']} lane changes, {summary['follow_minutes']:.1f} minutes of lane keeping"
    )
    print_figures(summary["predictors"])
    if out:
        with staged(out, overwrite) as draft:
            draft.mkdir()
            (draft / "metrics.json").write_text(json.dumps(summary, indent=2) + "\n")
            evaluation_figure(board).savefig(draft / "curves.png", dpi=90)
        typer.echo(f"Wrote {out}")


@app.command()
def explain(
    tracks: TrackFile,
    out: Annotated[Path, typer.Option(help="A folder for vehicle.png, converter.png and converter.json.")],
    vehicle: Annotated[
        str | None, typer.Option("--vehicle", "--id", help="Whom to draw.", show_default="a lane changer")
    ] = None,
    map_file: MapFile = None,
    model: Model = None,
    objects_topic: ObjectsTopic = None,
    map_frame: MapFrame = "map",
    overwrite: Overwrite = False,
) -> None:
    """Draw what the converter does to one vehicle, and sum up what it does to all."""
    import numpy as np

    from explicit_da_ros.lane_change.labels import UNKNOWN, label
    from explicit_da_ros.lane_change.predictor import LaneChangePredictor
    from explicit_da_ros.recordings.track_sources import load_tracks
    from explicit_da_ros.reports.lane_change_explain import converter_summary, summary_figure, vehicle_figure

    check_free(out, overwrite)
    table, lane_map = load_tracks(tracks, map_file, objects_topic, map_frame)
    drives: list[Drive] = []
    predictor = LaneChangePredictor(lane_map, model, on_drive=drives.append)
    verdicts, names = predictor.predict(table), predictor.feature_names
    drives = [drive for drive in drives if (drive.decisions != UNKNOWN).any()]
    if not drives:
        raise InputError(NO_VERDICT)
    if vehicle is None:
        vehicle = max(drives, key=lambda drive: (bool(label(drive.motion).crossings), len(drive))).id
    own = [drive for drive in drives if drive.id == vehicle]
    if not own:
        raise InputError(
            f"no vehicle with the id {vehicle!r} got a verdict; one that did is {drives[0].id!r}"
        )
    rows = np.flatnonzero(table.ids == vehicle)
    rows = rows[np.argsort(table.time[rows], kind="stable")]
    summary = converter_summary(verdicts, names)
    with staged(out, overwrite) as draft:
        draft.mkdir()
        vehicle_figure(own, table.time[rows], verdicts[rows], names).savefig(draft / "vehicle.png", dpi=90)
        summary_figure(verdicts, names).savefig(draft / "converter.png", dpi=90)
        (draft / "converter.json").write_text(json.dumps(summary, indent=2) + "\n")
    for decision, figures in summary["by_decision"].items():
        spreads = zip(summary["features"], figures["raw_spread"], figures["converted_spread"], strict=True)
        typer.echo(
            f"{decision}: {figures['samples']} samples; condition number {figures['condition_median']:.1f} "
            f"(median), {figures['condition_95']:.1f} (95%); spread of "
            + ", ".join(f"{name} {raw:.2f} -> {converted:.2f}" for name, raw, converted in spreads)
        )
    typer.echo(f"Wrote {out}, with vehicle {vehicle!r}")

"""`explicit-da lane-change train` and `adapt`."""

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from explicit_da_ros.cli.lane_change_common import TrackFiles, print_figures, read_all
from explicit_da_ros.cli.options import Device, MapFile, MapFrame, Model, ObjectsTopic, Overwrite, Seed
from explicit_da_ros.errors import InputError
from explicit_da_ros.outputs import check_free

if TYPE_CHECKING:
    from explicit_da_ros.lane_change.drives import Drive

Bundle = Annotated[Path, typer.Option("--out", help="The model bundle to write.")]
FOLDS = 4  # one is held out
VERDICTS = {
    "better": "The adapted model is better on the held-out vehicles.",
    "unclear": "The adapted model may be no better: its held-out gain is mixed, or within noise.",
    "no better": "The adapted model is no better on the held-out vehicles. Keep the model that you had.",
}


class FeatureSet(str, Enum):
    full = "full"
    paper = "paper"


def _drives(paths: list[Path], map_file: Path | None, topic: str | None, map_frame: str) -> list["Drive"]:
    from explicit_da_ros.lane_change.drives import find_drives

    drives = [drive for found in read_all(paths, map_file, topic, map_frame) for drive in find_drives(*found)]
    if not drives:
        raise InputError("no vehicle is on the map's lanes; check that the tracks and the map share a frame")
    return drives


def train(
    out: Bundle,
    tracks: Annotated[
        list[Path] | None, typer.Argument(help="Tables or bags.", show_default="simulated driving")
    ] = None,
    map_file: MapFile = None,
    features: Annotated[FeatureSet, typer.Option(help="paper: only m and v.")] = FeatureSet.full,
    transform: Annotated[str, typer.Option(help="The converter's: affine, euclidean or softmax.")] = "affine",
    drives: Annotated[int, typer.Option(min=20, max=100_000, help="Simulated drives of 30 s.")] = 3000,
    batches: Annotated[int, typer.Option(min=1, help="Of 32 windows of 10 s.")] = 1500,
    seed: Seed = 0,
    device: Device = "cpu",
    objects_topic: ObjectsTopic = None,
    map_frame: MapFrame = "map",
    overwrite: Overwrite = False,
) -> None:
    """Train a base model on a source domain. Its converter changes nothing until `adapt` has run."""
    from explicit_da_ros.lane_change.features import PAPER_FEATURES
    from explicit_da_ros.lane_change.model_settings import ModelSettings
    from explicit_da_ros.lane_change.network import save_network
    from explicit_da_ros.lane_change.source import Style, pack, simulate_drives
    from explicit_da_ros.lane_change.training import train_base
    from explicit_da_ros.settings import checked

    check_free(out, overwrite)
    chosen = {"features": PAPER_FEATURES, "moved": 2} if features is FeatureSet.paper else {}
    settings = checked(ModelSettings, {**chosen, "transform": transform}, "options")
    if tracks:
        motions = [drive.motion for drive in _drives(tracks, map_file, objects_topic, map_frame)]
    else:
        motions = simulate_drives(drives, seed, Style())
    network = train_base(motions, settings, batches, seed, device)
    source = [path.name for path in tracks] if tracks else "simulated"
    training = {"base": {"source": source, "drives": len(motions), "batches": batches, "seed": seed}}
    save_network(out, network, settings, training, pack(motions), overwrite)
    typer.echo(f"Wrote {out}, trained on {len(motions)} drives.")


def adapt(
    tracks: TrackFiles,
    out: Bundle,
    map_file: MapFile = None,
    model: Model = None,
    prior: Annotated[
        str | None,
        typer.Option(
            help="Start a new converter from T1, T2 or none, or keep the model's.",
            show_default="keep if the model was adapted, else T2",
        ),
    ] = None,
    pretraining: Annotated[int | None, typer.Option(help="Batches of step 1; 0 skips it.")] = None,
    correspondence: Annotated[int | None, typer.Option(help="Batches of step 2; 0 skips it.")] = None,
    fine_tuning: Annotated[int | None, typer.Option(help="Batches of step 3; 0 skips it.")] = None,
    mode: Annotated[
        int,
        typer.Option(
            help="Step 3 trains 0: the last layer; 1: also the converter; 2: as 1, on task loss only."
        ),
    ] = 1,
    loss: Annotated[
        str, typer.Option(help="The task loss: lead, or the paper's weighted one: paper.")
    ] = "lead",
    seed: Seed = 0,
    device: Device = "cpu",
    objects_topic: ObjectsTopic = None,
    map_frame: MapFrame = "map",
    overwrite: Overwrite = False,
) -> None:
    """Adapt a model to your own recordings. They need no labels, and the base LSTM stays as it is."""
    from explicit_da_ros.bundle import store
    from explicit_da_ros.lane_change import held_out
    from explicit_da_ros.lane_change.labels import label
    from explicit_da_ros.lane_change.model_settings import ModelSettings
    from explicit_da_ros.lane_change.network import SOURCE_FILE, load_network, save_network
    from explicit_da_ros.lane_change.offline import judged
    from explicit_da_ros.lane_change.recipe import ANEW, FURTHER, Recipe
    from explicit_da_ros.lane_change.source import unpack
    from explicit_da_ros.lane_change.training import adapted
    from explicit_da_ros.settings import checked

    check_free(out, overwrite)
    bundle = store.Bundle.open(model, "lane_change")
    settings, source = bundle.settings(ModelSettings), bundle.read(SOURCE_FILE)
    history = bundle.description.training.get("adaptations", [])
    prior = prior or ("keep" if history else "T2")
    if pretraining and prior in ("keep", "none"):
        raise InputError(f"--pretraining needs --prior T1 or T2, but the prior is {prior}")
    steps = {"pretraining": pretraining, "correspondence": correspondence, "fine_tuning": fine_tuning}
    schedule = (FURTHER if prior == "keep" else ANEW).model_dump()
    if prior == "none":
        steps["pretraining"] = 0
    schedule |= {"mode": mode} | {name: count for name, count in steps.items() if count is not None}
    recipe = checked(Recipe, {"prior": prior, "schedule": schedule, "loss": loss, "seed": seed}, "options")

    drives = _drives(tracks, map_file, objects_topic, map_frame)
    used, unseen = held_out.split(drives, FOLDS, seed)[0]
    crossings = sum(len(label(drive.motion).crossings) for drive in drives)
    typer.echo(f"Found {crossings} lane changes by {len({drive.id for drive in drives})} vehicles.")
    before = load_network(bundle)
    after = adapted(before, settings, [drive.motion for drive in used], unpack(source), recipe, device)
    calibrated = "paper" not in [loss, *(past["recipe"]["loss"] for past in history[-1:])]
    old, new = (judged(network, settings, unseen) for network in (before, after))
    result = held_out.compare(old, new, settings, calibrated)
    record = {"tracks": [path.name for path in tracks], "recipe": recipe.model_dump(), "held_out": result}
    save_network(
        out,
        after,
        settings,
        {**bundle.description.training, "adaptations": [*history, record]},
        source,
        overwrite,
    )

    typer.echo(f"Held out: {result['vehicles']} vehicles with {result['crossings']} lane changes.")
    print_figures({"Before": result["before"], "After": result["after"]})
    typer.echo(VERDICTS[result["verdict"]])
    if crossings < held_out.THIN:
        typer.echo(
            f"The data is thin: with under {held_out.THIN} lane changes, these figures are mostly noise."
        )
    typer.echo(f"Wrote {out}")

"""`explicit-da collision`."""

from contextlib import closing
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from explicit_da_ros.cli.options import Device, FrameRate, ImageTopic, Model, Overwrite, Seed
from explicit_da_ros.errors import InputError
from explicit_da_ros.outputs import check_free, staged
from explicit_da_ros.progress import progress

if TYPE_CHECKING:
    from explicit_da_ros.recordings.clips import Clip

app = typer.Typer(help="Train, run and judge the collision predictor.", no_args_is_help=True)


class Network(str, Enum):
    motion = "motion"
    paper = "paper"


class Precision(str, Enum):
    auto = "auto"
    fp32 = "fp32"
    bf16 = "bf16"
    fp16 = "fp16"


Video = Annotated[Path, typer.Argument(help="A video, a folder of frames or a bag.")]
Clips = Annotated[list[Path], typer.Argument(help="Folders with a clips.csv, or such files.")]
BundleOut = Annotated[Path, typer.Option(help="The bundle folder to write.")]
Steps = Annotated[int, typer.Option(min=1, help="Batches of the main stage of training.")]
Work = Annotated[
    Path | None,
    typer.Option(help="Folder for decoded clips, checkpoints and TensorBoard logs.", show_default="OUT.work"),
]
PerHour = Annotated[
    float, typer.Option(min=0, help="False warnings an hour on held-out safe driving; sets the threshold.")
]
MixedPrecision = Annotated[Precision, typer.Option(help="auto is mixed on a GPU, and fp32 on a CPU.")]


@app.command()
def predict(
    video: Video,
    out: Annotated[Path, typer.Option(help="CSV file with time, probability and warning for each frame.")],
    model: Model = None,
    device: Device = "cpu",
    rate: FrameRate = None,
    image_topic: ImageTopic = None,
    overwrite: Overwrite = False,
) -> None:
    """Give the probability of a collision at each frame."""
    from explicit_da_ros.collision.predictor import CollisionPredictor
    from explicit_da_ros.recordings.csv_output import COLLISION_COLUMNS, collision_line, open_csv
    from explicit_da_ros.recordings.video import read_frames

    predictor, judged = CollisionPredictor(model, device), False
    with staged(out, overwrite) as draft, open_csv(draft, COLLISION_COLUMNS) as file:
        for frame in progress(read_frames(video, rate, image_topic), "Predicting"):
            verdict = predictor.update(frame)
            judged |= verdict is not None
            cells = (None, None) if verdict is None else (verdict.probability, verdict.warning)
            file.write(collision_line(frame.time, *cells))
    if not judged:
        typer.echo(f"{video} got no verdict: that needs {predictor.settings.input.needs}", err=True)


@app.command()
def train(
    clips: Clips,
    out: BundleOut,
    network: Annotated[
        Network, typer.Option(help="The shipped model's network, or the paper's.")
    ] = Network.motion,
    width: Annotated[int | None, typer.Option(help="Of the input.", show_default="the network's")] = None,
    height: Annotated[int | None, typer.Option(help="Of the input.", show_default="the network's")] = None,
    horizon: Annotated[float, typer.Option(help="Seconds before an impact that count as a collision.")] = 2.2,
    steps: Steps = 10_000,
    false_warnings_per_hour: PerHour = 10.0,
    work: Work = None,
    device: Device = "cpu",
    precision: MixedPrecision = Precision.auto,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train from random weights (phase 1). Run the same command again to resume."""
    from explicit_da_ros.collision import training
    from explicit_da_ros.collision.bundles import save_network
    from explicit_da_ros.collision.evaluation import summarise
    from explicit_da_ros.collision.fitting import Run
    from explicit_da_ros.collision.machine import open_machine
    from explicit_da_ros.collision.scoring import clip_trace
    from explicit_da_ros.collision.settings import PRESETS, CollisionSettings
    from explicit_da_ros.reports.collision_results import results_table
    from explicit_da_ros.settings import checked

    check_free(out, overwrite)
    values: dict[str, Any] = PRESETS[network.value].model_dump() | {"horizon": horizon}
    values["input"] |= {
        name: size for name, size in (("width", width), ("height", height)) if size is not None
    }
    settings = checked(CollisionSettings, values, "options")
    parts = training.split_by_group(_read(clips), [0.1], seed)
    with open_machine(device, precision.value) as machine:
        run, stages = Run(_work(work, out), machine, seed), training.phase_1_stages(steps, settings.input)
        taught, held_out = (training.decode(part, settings.input, run) for part in parts)
        training.check_safe_driving(held_out, settings)
        trained = training.train(settings, taught, stages, run)
    if machine.rank == 0:
        basis = training.set_threshold(trained, held_out, false_warnings_per_hour)
        save_network(out, trained, training.record(taught, stages, run, basis), overwrite)
        traces = [clip_trace(trained, clip) for clip in held_out]
        typer.echo(results_table({"held out": summarise(traces, trained.settings)}))
        _report_threshold(trained.settings.decision.threshold, basis)


@app.command()
def transfer(
    clips: Clips,
    out: BundleOut,
    model: Model = None,
    steps: Steps = 400,
    maps: Annotated[bool, typer.Option(help="Also train on saliency, gradient and edge maps.")] = True,
    false_warnings_per_hour: PerHour = 10.0,
    work: Work = None,
    device: Device = "cpu",
    precision: MixedPrecision = Precision.auto,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Move a model to your own clips (phase 2). Run the same command again to resume."""
    from explicit_da_ros.bundle.store import WEIGHTS_FILE, Bundle
    from explicit_da_ros.collision import training
    from explicit_da_ros.collision.bundles import load_network, save_network
    from explicit_da_ros.collision.evaluation import summarise
    from explicit_da_ros.collision.fitting import Run
    from explicit_da_ros.collision.machine import open_machine
    from explicit_da_ros.collision.scoring import clip_trace
    from explicit_da_ros.reports.collision_results import results_table, transfer_verdict

    check_free(out, overwrite)
    bundle = Bundle.open(model, "collision")
    before = load_network(bundle)
    parts = training.split_by_group(_read(clips), [0.15, 0.25], seed)
    with open_machine(device, precision.value) as machine:
        run, stage = (
            Run(_work(work, out), machine, seed),
            training.phase_2_stage(steps, before.settings.input),
        )
        taught, for_threshold, held_out = (
            training.decode(part, before.settings.input, run) for part in parts
        )
        training.check_safe_driving(for_threshold, before.settings)
        after = training.transfer(before.to(machine.device), taught, stage, run, maps)
    if machine.rank == 0:
        basis = training.set_threshold(after, for_threshold, false_warnings_per_hour)
        origin = {"maps": maps, "source_weights_sha256": bundle.description.sha256[WEIGHTS_FILE]}
        save_network(out, after, training.record(taught, [stage], run, basis) | origin, overwrite)
        summaries = {
            name: summarise([clip_trace(network, clip) for clip in held_out], network.settings)
            for name, network in (("before", before), ("after", after))
        }
        typer.echo(results_table(summaries) + transfer_verdict(summaries["before"], summaries["after"]))
        _report_threshold(after.settings.decision.threshold, basis)


@app.command()
def evaluate(
    clips: Clips,
    out: Annotated[
        Path | None, typer.Option(help="Folder for the metrics, every score and the plots.")
    ] = None,
    model: Model = None,
    baseline: Annotated[bool, typer.Option(help="Also judge mean optical flow.")] = True,
    device: Device = "cpu",
    overwrite: Overwrite = False,
) -> None:
    """Judge a model on labelled clips, beside a baseline that learns nothing."""
    from explicit_da_ros.collision.evaluation import Predictor, summarise, trace_clips
    from explicit_da_ros.collision.flow_baseline import FlowBaseline
    from explicit_da_ros.collision.predictor import CollisionPredictor
    from explicit_da_ros.reports.collision_results import results_table, write_results

    if out is not None:
        check_free(out, overwrite)
    predictors: dict[str, Predictor] = {"model": CollisionPredictor(model, device)}
    if baseline:
        predictors["optical flow"] = FlowBaseline()
    traces = trace_clips(_read(clips), predictors)
    summaries = {
        name: summarise(traces[name], one.settings, name == "model") for name, one in predictors.items()
    }
    typer.echo(results_table(summaries))
    if out is not None:
        with staged(out, overwrite) as draft:
            write_results(draft, summaries, traces)


@app.command()
def explain(
    video: Video,
    out: Annotated[Path, typer.Option(help="The .mp4 file to write.")],
    model: Model = None,
    device: Device = "cpu",
    rate: FrameRate = None,
    image_topic: ImageTopic = None,
    overwrite: Overwrite = False,
) -> None:
    """Make a video of where the model sees danger, above its probability over time."""
    from explicit_da_ros.bundle.modules import torch_device
    from explicit_da_ros.bundle.store import Bundle
    from explicit_da_ros.collision.bundles import load_network
    from explicit_da_ros.collision.explanation import explain as explained
    from explicit_da_ros.recordings.video import read_frames
    from explicit_da_ros.reports.collision_video import ExplanationVideo

    network, judged = load_network(Bundle.open(model, "collision")).to(torch_device(device)), False
    with staged(out, overwrite) as draft, closing(ExplanationVideo(draft, network.settings)) as film:
        for frame, saliency, verdict in progress(
            explained(network, read_frames(video, rate, image_topic)), "Explaining"
        ):
            judged |= verdict is not None
            film.add(frame, saliency, verdict)
        if not judged:
            raise InputError(f"{video} got no verdict: that needs {network.settings.input.needs}")


def _read(sources: list[Path]) -> list["Clip"]:
    from explicit_da_ros.recordings.clips import read_clips

    clips: dict[Path, Clip] = {}
    for clip in (clip for source in sources for clip in read_clips(source)):
        if clips.setdefault(clip.path.resolve(), clip).impact_time != clip.impact_time:
            raise InputError(f"{clip.path} is listed twice, with different impact times")
    return list(clips.values())


def _work(work: Path | None, out: Path) -> Path:
    work = (work or Path(f"{out.resolve()}.work")).resolve()
    if work.is_relative_to(out.resolve()):
        raise InputError("--work must lie outside --out, which holds only the bundle")
    return work


def _report_threshold(threshold: float, basis: dict[str, Any]) -> None:
    minutes, asked = basis["safe_minutes"], basis["asked_per_hour"]
    typer.echo(
        f"The threshold is {threshold:.4f}, with {basis['measured_per_hour']:.1f} false warnings an hour"
        f" on the {minutes:.1f} minutes of safe driving that set it, near misses left out."
    )
    if not basis["confirmed"]:
        typer.echo(
            f"That is too little to confirm {asked:g} an hour, so the threshold was not lowered,"
            " and you may see more. Add safe clips."
        )

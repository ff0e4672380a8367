"""`make demo` and `make closed-loop`: scenarios through the real nodes, over DDS on this machine alone."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import print as show

from explicit_da_ros.cli.options import Device, Overwrite
from explicit_da_ros.errors import explained
from explicit_da_ros.outputs import staged
from explicit_da_ros.progress import progress

DEMO = ["cut_in:50005", "stopped_car:50000", "braking_lead:50011", "crossing:50030", "overtaking:60002"]
DEMO_FOLDER, SUITE_FILE = Path("build/demo"), Path("build/closed_loop.json")
DEMO_RATE = 10  # Hz, the models' own rate
GIF_SECONDS = (1.5, 8.0)  # of the first scenario

Bundle = Annotated[Path | None, typer.Option(help="Model bundle folder.", show_default="the shipped model")]

app = typer.Typer(
    help="Run the nodes in closed loop on the embedded simulator.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _predictors(collision: Path | None, lane_change: Path | None, device: str) -> dict[str, dict[str, Any]]:
    models = {"collision_node": collision, "lane_change_node": lane_change}
    return {node: {"device": device, **({"model": model} if model else {})} for node, model in models.items()}


@app.command()
def demo(
    scenarios: Annotated[
        list[str] | None, typer.Argument(help="Each as KIND:SEED.", show_default=False)
    ] = None,
    out: Annotated[
        Path, typer.Option(help="Output folder. The default one is always replaced.")
    ] = DEMO_FOLDER,
    collision_model: Bundle = None,
    lane_change_model: Bundle = None,
    device: Device = "cpu",
    overwrite: Overwrite = False,
) -> None:
    """Drive a few scenarios with and without the predictions, print the outcomes, and write a video."""
    from dataclasses import asdict

    from explicit_da_ros.nodes.filming import Film
    from explicit_da_ros.nodes.rig import running_rig
    from explicit_da_ros.nodes.rig_pool import RigPool
    from explicit_da_ros.recordings.video import VideoWriter
    from explicit_da_ros.reports.loop_tables import demo_table
    from explicit_da_ros.reports.loop_video import CAMERA, draw_drive, write_gif
    from explicit_da_ros.simulation.outcomes import judge
    from explicit_da_ros.simulation.scenarios import scenario
    from explicit_da_ros.simulation.suite import Result

    chosen = [scenario(name) for name in scenarios or DEMO]
    simulator = {"fixed_delta_seconds": 1 / DEMO_RATE, "image_width": CAMERA[0], "image_height": CAMERA[1]}
    parameters = {"simulator_node": simulator, **_predictors(collision_model, lane_change_model, device)}
    results, excerpt = [], []
    with staged(out, overwrite or out == DEMO_FOLDER) as folder:
        with RigPool(1, folder / "logs", parameters) as pool:
            unaided = pool.run("none", [one.name for one in chosen])
        with (
            running_rig("both", folder / "logs" / "both", parameters) as rig,
            VideoWriter(folder / "demo.mp4", DEMO_RATE) as video,
        ):
            film = Film(rig)
            rig.warm_up()
            for one, without in progress(zip(chosen, unaided, strict=True), "Predictions: both", len(chosen)):
                drive, moments = film.drive(one.name)
                results.append(Result(one.name, {"none": judge(without), "both": judge(drive)}))
                for tick, picture in enumerate(draw_drive(one, moments)):
                    video.write(picture)
                    if len(results) == 1 and GIF_SECONDS[0] <= tick / DEMO_RATE < GIF_SECONDS[1]:
                        excerpt.append(picture)
        write_gif(folder / "demo.gif", excerpt, DEMO_RATE)
        (folder / "outcomes.json").write_text(json.dumps([asdict(result) for result in results], indent=1))
    show(demo_table(results))
    print(f"The video is {out / 'demo.mp4'}. The outcomes and the nodes' logs are beside it.")


@app.command()
def suite(
    out: Annotated[Path, typer.Option(help="Output file. The default one is always replaced.")] = SUITE_FILE,
    conflicts: Annotated[int, typer.Option(min=0, max=3000, help="Avoidable crashes to find.")] = 100,
    benign: Annotated[int, typer.Option(min=0, max=3000, help="Benign drives.")] = 100,
    seed: Annotated[int, typer.Option(min=0, max=10**8, help="The first scenario's seed.")] = 0,
    jobs: Annotated[int, typer.Option(min=1, max=16, help="Loops at once.")] = min(os.cpu_count() or 1, 8),
    image_width: Annotated[int, typer.Option(min=64, max=4096, help="Of the 4:3 camera, in pixels.")] = 480,
    step: Annotated[float, typer.Option(min=0.01, max=0.1, help="Simulated seconds in a tick.")] = 0.1,
    collision_model: Bundle = None,
    lane_change_model: Bundle = None,
    device: Device = "cpu",
    overwrite: Overwrite = False,
) -> None:
    """Measure the crashes avoided and the false brakes, with both predictions, with each, and with none."""
    from explicit_da_ros.nodes.rig_pool import RigPool
    from explicit_da_ros.reports.loop_tables import benign_table, conflict_table
    from explicit_da_ros.simulation.suite import run_suite

    simulator = {
        "fixed_delta_seconds": step,
        "image_width": image_width,
        "image_height": image_width * 3 // 4,
    }
    parameters = {"simulator_node": simulator, **_predictors(collision_model, lane_change_model, device)}
    with (
        staged(out, overwrite or out == SUITE_FILE) as file,
        RigPool(jobs, file.parent / "logs", parameters) as pool,
    ):
        report = run_suite(pool.run, conflicts, benign, seed)
        report.update(seed=seed, simulator=simulator)
        file.write_text(json.dumps(report, indent=1))
    show(conflict_table(report), benign_table(report))
    print(f"{len(report['left_out'])} unavoidable or harmless conflicts were left out. All is in {out}.")


if __name__ == "__main__":
    with explained():
        app()

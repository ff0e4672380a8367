"""Table IV of Akhauri et al.: accuracy on unseen domains after the two phases, for the paper's network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import torch
import typer
from torch.nn.functional import normalize

from explicit_da_ros.cli.options import Device, Overwrite
from explicit_da_ros.collision import training
from explicit_da_ros.collision.batches import COLLISION_SHARE
from explicit_da_ros.collision.bundles import save_network
from explicit_da_ros.collision.fitting import Run
from explicit_da_ros.collision.machine import open_machine
from explicit_da_ros.collision.metrics import figures
from explicit_da_ros.collision.network import CollisionNetwork
from explicit_da_ros.collision.scoring import clip_hidden, hidden_trace
from explicit_da_ros.collision.settings import PRESETS, CollisionSettings
from explicit_da_ros.collision.store import StoredClip
from explicit_da_ros.errors import InputError, explained
from explicit_da_ros.outputs import check_free, staged
from explicit_da_ros.recordings.clips import Clip, read_clips

SOURCE, TARGET, UNSEEN = "day", "overcast", ("dusk", "snow", "night")
COSINE = "Mean cosine similarity to the target"
MODELS = ("CNN baseline", "Transferred weights", "Full method")
# On CARLA's Town 2, DeepDrive, Audi, Honda and YouTube.
PAPER = {
    COSINE: "0.77, 0.70, 0.62, 0.59, 0.55",
    MODELS[0]: "71, 65, 63, 60, 59",
    MODELS[1]: "88, 80, 75, 73, 76",
    MODELS[2]: "91, 85, 82, 82, 81",
}


@dataclass(frozen=True)
class Scale:
    width: int
    height: int
    source_clips: int
    target_clips: int
    test_clips: int  # of each simulated domain
    phase_1_steps: int
    phase_2_steps: int


class Size(str, Enum):
    quick = "quick"
    cpu = "cpu"
    paper = "paper"


SCALES = {
    Size.quick: Scale(48, 32, 4, 2, 2, 3, 4),
    Size.cpu: Scale(144, 96, 1400, 300, 250, 4000, 300),
    Size.paper: Scale(420, 280, 4500, 1500, 600, 40_000, 6000),
}


def domains_of(simulated: Sequence[Clip], outside: Sequence[Clip], scale: Scale) -> dict[str, list[Clip]]:
    """The two training sets and the test sets, which share no episode."""

    def take(domain: str, count: int, used: Sequence[Clip] = ()) -> list[Clip]:
        taken = {clip.group for clip in used}
        clips = [clip for clip in simulated if clip.domain == domain and clip.group not in taken]
        if len(clips) < count:
            raise InputError(
                f"this size needs {count} more clips in the look {domain}; there are {len(clips)}"
            )
        return clips[:count]

    domains = {"source": take(SOURCE, scale.source_clips), "target": take(TARGET, scale.target_clips)}
    domains[TARGET] = take(TARGET, scale.test_clips, domains["target"])
    domains |= {domain: take(domain, scale.test_clips) for domain in UNSEEN}
    with_crashes = {clip.domain for clip in outside if clip.impact_time is not None}
    for clip in outside:
        mark = "" if clip.domain in with_crashes else ", safe only"
        domains.setdefault(f"outside: {clip.domain}{mark}", []).append(clip)
    return domains


def three_models(
    settings: CollisionSettings, clips: Mapping[str, Sequence[StoredClip]], scale: Scale, run: Run
) -> dict[str, CollisionNetwork]:
    first = training.phase_1_stages(scale.phase_1_steps, settings.input)
    second = training.phase_2_stage(scale.phase_2_steps, settings.input).model_copy(
        update={"learning_rate": 1e-3}
    )
    plain = settings.model_copy(update={"recurrent": False})
    baseline = training.train(plain, clips["source"], first, run)
    source = training.train(settings, clips["source"], first, run)
    return {
        MODELS[0]: training.transfer(baseline, clips["target"], second, run, with_maps=False),
        MODELS[1]: training.transfer(source, clips["target"], second, run, with_maps=False),
        MODELS[2]: training.transfer(source, clips["target"], second, run),
    }


def judge(network: CollisionNetwork, clips: Sequence[StoredClip]) -> tuple[float, torch.Tensor]:
    """Balanced accuracy in per cent 0.5 s before the impact, and the mean direction of the hidden features.

    The classes part at the share of collisions in training: at one half, a weak model would never warn.
    Where there is no crash, the accuracy is that on safe windows alone.
    """
    hidden = [clip_hidden(network, clip) for clip in clips]
    traces = [hidden_trace(network, clip, *found) for clip, found in zip(clips, hidden, strict=True)]
    accuracy = figures(traces, network.settings.decision, COLLISION_SHARE)["accuracy_0.5"]
    if np.isnan(accuracy):
        accuracy = float(np.mean(np.concatenate([trace.score for trace in traces]) < COLLISION_SHARE))
    return 100 * accuracy, normalize(torch.cat([features for _, features in hidden])).mean(dim=0)


def table_of(runs: pd.DataFrame) -> str:
    domains = list(runs["domain"].unique())
    rows = [["", *domains, "Paper"], ["---"] * (len(domains) + 2)]
    for name, printed in PAPER.items():
        digits = 2 if name == COSINE else 1
        values = [runs["value"][(runs["row"] == name) & (runs["domain"] == domain)] for domain in domains]
        rows.append([name, *(f"{v.mean():.{digits}f} ± {v.std(ddof=0):.{digits}f}" for v in values), printed])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main(
    simulated: Annotated[
        list[Path], typer.Argument(help="Clips from the embedded simulator, in mixed looks.")
    ],
    out: Annotated[Path, typer.Option(help="Gets table.md, runs.csv, and the first full model.")],
    outside: Annotated[Path | None, typer.Option(help="More test clips, such as real ones.")] = None,
    size: Size = Size.cpu,
    seeds: int = 3,
    device: Device = "cpu",
    overwrite: Overwrite = False,
) -> None:
    check_free(out, overwrite)
    scale, paper = SCALES[size], PRESETS["paper"]
    shape = paper.input.model_copy(update={"width": scale.width, "height": scale.height})
    settings = paper.model_copy(update={"input": shape})
    listed = [clip for folder in simulated for clip in read_clips(folder)]
    domains, results = domains_of(listed, read_clips(outside) if outside else [], scale), []
    with open_machine(device) as machine, staged(out, overwrite) as folder:
        for seed in range(seeds):
            run = Run(Path(f"{out}.work"), machine, seed)
            clips = {name: training.decode(domain, shape, run) for name, domain in domains.items()}
            models = three_models(settings, clips, scale, run)
            target = judge(models[MODELS[2]], clips["target"])[1]
            for domain in list(domains)[2:]:
                for name, network in models.items():
                    accuracy, direction = judge(network, clips[domain])
                    results.append((seed, domain, name, accuracy))
                # The mean cosine over all pairs of windows is the product of the two mean directions.
                results.append((seed, domain, COSINE, float(direction @ target)))
            if seed == 0:
                save_network(folder / "model", models[MODELS[2]], {"table": "IV", "size": size.value})
        runs = pd.DataFrame(results, columns=["seed", "domain", "row", "value"])
        runs.to_csv(folder / "runs.csv", index=False)
        (folder / "table.md").write_text(table_of(runs), encoding="utf-8")
    print(table_of(runs))


if __name__ == "__main__":
    with explained():
        typer.run(main)

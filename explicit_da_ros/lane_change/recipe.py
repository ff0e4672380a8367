"""How a converter is trained. Nothing here imports torch."""

from typing import Literal

from pydantic import Field

from explicit_da_ros.adaptation.schedule import Schedule
from explicit_da_ros.settings import Settings

ANEW = Schedule(
    pretraining=60, correspondence=60, fine_tuning=1200, correspondence_weight=0.01, weight_decay=0.2
)
# For a converter that is kept: steps 1 and 2 would undo what it knows.
FURTHER = ANEW.model_copy(
    update={"pretraining": 0, "correspondence": 0, "fine_tuning": 600, "learning_rate": 0.004}
)


class Recipe(Settings):
    # A new converter's pre-training target, `none` for no step 1, or `keep` to go on from the model's own.
    prior: Literal["T1", "T2", "none", "keep"] = "T2"
    schedule: Schedule = ANEW
    # `lead` is `lead_loss` on evenly weighted frames. `paper` is cross-entropy with the paper's weights.
    loss: Literal["lead", "paper"] = "lead"
    copies: int = Field(default=3, ge=0, le=20)  # of each drive, moved sideways
    shift: float = Field(default=0.15, ge=0)  # m, the standard deviation of that move
    mirrored: float = Field(default=0.3, ge=0, le=1)  # share of drives that are also used mirrored
    # Source steps mixed in for each target step, so that the model still serves clean tracks.
    rehearsal: float = Field(default=0.4, ge=0, le=10)
    noise: float = Field(default=0.2, ge=0)  # m: a third of those get sensor noise of up to this much
    seed: int = Field(default=0, ge=0, lt=2**32)

"""The choices that the method leaves to its user. Nothing here imports torch."""

from typing import Literal

from pydantic import Field

from explicit_da_ros.settings import Settings

Transform = Literal["affine", "euclidean", "softmax"]


class Schedule(Settings):
    """How many batches each of the three steps takes; 0 leaves a step out."""

    pretraining: int = Field(default=100, ge=0)
    correspondence: int = Field(default=100, ge=0)
    fine_tuning: int = Field(default=300, ge=0)
    # Fine-tuning trains the last layer (0), also the converter with the correspondence loss (1),
    # or both without that loss (2).
    mode: Literal[0, 1, 2] = 1
    correspondence_weight: float = Field(default=1.0, ge=0)  # in mode 1
    learning_rate: float = Field(default=0.01, gt=0)
    weight_decay: float = Field(default=0.0, ge=0)

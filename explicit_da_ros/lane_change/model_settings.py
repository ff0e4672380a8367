"""Everything about a lane-change model that is not a weight."""

from typing import Literal

from pydantic import Field, model_validator

from explicit_da_ros.adaptation.schedule import Transform
from explicit_da_ros.lane_change.features import FULL_FEATURES, Feature
from explicit_da_ros.settings import Settings


class ModelSettings(Settings):
    rate: Literal[10] = 10  # Hz
    classes: tuple[Literal["left"], Literal["follow"], Literal["right"]] = ("left", "follow", "right")
    features: tuple[Feature, ...] = Field(default=FULL_FEATURES, min_length=1)
    moved: int = Field(
        default=3, ge=1
    )  # features that reach the base model; only the converter reads the rest
    transform: Transform = "affine"
    converter_size: int = Field(default=32, ge=1, le=1024)
    base_size: int = Field(default=64, ge=1, le=1024)
    warm_up: int = Field(default=5, ge=0)  # steps with no verdict
    trigger: float = Field(default=0.4, gt=0, le=1)  # a side's probability at which it is decided
    release: float = Field(default=0.04, gt=0, le=1)  # and below which it is dropped
    hold: int = Field(default=30, ge=0)  # steps for which a decision outlasts the last trigger, at most

    @model_validator(mode="after")
    def _consistent(self) -> "ModelSettings":
        if self.moved > len(self.features):
            raise ValueError("moved exceeds the number of features")
        if self.release > self.trigger:
            raise ValueError("release exceeds trigger")
        return self

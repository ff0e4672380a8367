"""What a collision bundle records: its input, its network and its decision rule."""

from typing import Literal

from pydantic import Field, model_validator

from explicit_da_ros.settings import Settings

MAX_GAP = 0.55  # s without a frame, after which the window starts anew
MOTION_LAG = 3  # steps back to the older of the two frames that the motion input compares with


class Input(Settings):
    """`rgb` is the picture. `motion` is a contrast-normalised grey picture, two differences and the flow."""

    kind: Literal["motion", "rgb"] = "motion"
    width: int = Field(default=128, ge=32, le=2048)
    height: int = Field(default=64, ge=32, le=2048)
    magnification: float = Field(default=2.5, ge=1, le=4)  # of the image's centre, where far objects are
    rate: float = Field(default=10.0, ge=2, le=60)  # Hz
    window: int = Field(default=15, ge=MOTION_LAG + 2, le=100)  # frames behind one verdict

    @property
    def channels(self) -> int:
        return 5 if self.kind == "motion" else 3

    @property
    def magnifications(self) -> tuple[float, float]:
        """Down and across: less down, because a dash camera's horizon can lie far from the middle."""
        return self.magnification**0.5, self.magnification

    @property
    def lag(self) -> int:
        """Steps before the first input can be made."""
        return MOTION_LAG if self.kind == "motion" else 0

    @property
    def steps(self) -> int:
        """Inputs in a window."""
        return self.window - self.lag

    @property
    def needs(self) -> str:
        return f"{self.window / self.rate:g} s of frames that are not blank, and at most {MAX_GAP:g} s apart"


class Decision(Settings):
    """The warning starts at `threshold`, and ends after `hold` steps below `release` times that."""

    threshold: float = Field(default=0.5, gt=0)
    trigger: int = Field(default=2, ge=1)  # steps in a row at the threshold
    release: float = Field(default=0.6, gt=0, le=1)
    hold: int = Field(default=8, ge=1)


class CollisionSettings(Settings):
    input: Input = Input()
    encoder: Literal["residual", "inception"] = "residual"
    recurrent: bool = True  # without the LSTM it is the paper's baseline
    hidden: int = Field(default=64, ge=1, le=1024)
    classes: tuple[Literal["safe"], Literal["collision"]] = ("safe", "collision")
    horizon: float = Field(default=2.2, gt=0, le=10)  # s before a contact in which the label is `collision`
    decision: Decision = Decision()

    @model_validator(mode="after")
    def _check_size(self) -> "CollisionSettings":
        if self.encoder == "residual" and (self.input.width % 16 or self.input.height % 16):
            raise ValueError("the residual encoder needs a width and a height that are multiples of 16")
        return self


PRESETS = {
    "motion": CollisionSettings(),
    "paper": CollisionSettings(
        input=Input(kind="rgb", width=420, height=280, magnification=1), encoder="inception", hidden=32
    ),
}

"""Camera images in, a collision probability out."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field
from sensor_msgs.msg import Image
from vision_msgs.msg import Classification

from explicit_da_ros.collision.predictor import CollisionPredictor
from explicit_da_ros.nodes.base import message_class, run
from explicit_da_ros.nodes.predictor_base import PredictorNode, PredictorSettings
from explicit_da_ros.recordings.cdr import read_header
from explicit_da_ros.recordings.image_messages import decode_image, encode_image
from explicit_da_ros.recordings.message_types import COMPRESSED_IMAGE, IMAGE
from explicit_da_ros.recordings.stamped import Frame
from explicit_da_ros.recordings.verdict_messages import encode_collision, encode_warning
from explicit_da_ros.reports.overlay import draw_collision

IMAGE_TYPES = {"raw": IMAGE, "compressed": COMPRESSED_IMAGE}


class CollisionNodeSettings(PredictorSettings):
    image_transport: Literal["raw", "compressed"] = Field(
        "raw", description="Whether the input topic carries Image or CompressedImage."
    )


class CollisionNode(PredictorNode[CollisionNodeSettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__("collision_node", CollisionNodeSettings, **options)
        settings = self.settings
        model = Path(settings.model) if settings.model else None
        self._predictor = CollisionPredictor(model, settings.device, settings.threads)
        self._collision = self.create_publisher(Classification, "~/output/collision", self.output_qos)
        self._warning = self.create_publisher(Classification, "~/output/warning", self.output_qos)
        self._debug = self.create_publisher(Image, "~/debug/image", 1)
        self._type_name = IMAGE_TYPES[settings.image_transport]
        self.subscribe(
            message_class(self._type_name), "~/input/image", self._on_image, self.input_qos, raw=True
        )

    def _on_image(self, raw: bytes) -> None:
        frame, header = decode_image(raw, self._type_name), read_header(raw)
        verdict = self._predictor.update(frame)
        probability, warning = (verdict.probability, verdict.warning) if verdict else (None, None)
        self._warning.publish(encode_warning(header, probability, warning))
        self._collision.publish(encode_collision(header, probability))
        self.health.values["has_verdict"] = str(verdict is not None).lower()
        if self._debug.get_subscription_count():
            drawn = Frame(frame.time, draw_collision(frame, verdict))
            self._debug.publish(encode_image(drawn, header.frame_id, header.stamp_ns))


def main() -> None:
    run(CollisionNode)

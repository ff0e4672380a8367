"""A camera frame with its collision verdict drawn on it. The node uses this, so it needs only OpenCV."""

import cv2

from explicit_da_ros.arrays import Pixels
from explicit_da_ros.collision.decision import Verdict
from explicit_da_ros.recordings.image_messages import to_bgr
from explicit_da_ros.recordings.stamped import Frame

RED, BLUE, GREY, WHITE, BLACK = (40, 40, 220), (170, 110, 60), (150, 150, 150), (255, 255, 255), (30, 30, 30)


def draw_collision(frame: Frame, verdict: Verdict | None) -> Pixels:
    """A BGR copy of the frame, with a bar for the probability and a red border during a warning."""
    image = to_bgr(frame).copy()
    height, width = image.shape[:2]
    bar = max(width // 28, 14)
    cv2.rectangle(image, (0, 0), (width, bar), BLACK, -1)
    text, colour = "no verdict", GREY
    if verdict is not None:
        text, colour = f"collision {verdict.probability:.0%}{'  WARNING' * verdict.warning}", WHITE
        cv2.rectangle(
            image, (0, 0), (round(verdict.probability * width), bar), RED if verdict.warning else BLUE, -1
        )
        if verdict.warning:
            cv2.rectangle(image, (0, 0), (width - 1, height - 1), RED, bar // 3)
    cv2.putText(
        image,
        text,
        (bar // 2, round(0.78 * bar)),
        cv2.FONT_HERSHEY_SIMPLEX,
        bar / 36,
        colour,
        1 + bar // 40,
        cv2.LINE_AA,
    )
    return image

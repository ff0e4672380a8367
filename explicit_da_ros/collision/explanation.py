"""Where in each frame the network saw danger."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from explicit_da_ros.arrays import Floats
from explicit_da_ros.collision.decision import Debouncer, Verdict
from explicit_da_ros.collision.inputs import InputStream
from explicit_da_ros.collision.network import CollisionNetwork
from explicit_da_ros.collision.pictures import crop_of, pixel_edges
from explicit_da_ros.collision.saliency import Attributor
from explicit_da_ros.collision.settings import Input
from explicit_da_ros.recordings.stamped import Frame


def explain(
    network: CollisionNetwork, frames: Iterable[Frame]
) -> Iterator[tuple[Frame, Floats | None, Verdict | None]]:
    """For each of the model's steps: its frame, a saliency from 0 to 1 on that frame, and the verdict."""
    shape = network.settings.input
    stream = InputStream(shape)
    for frame in frames:
        restarted, inputs = stream.push(frame)
        if restarted:
            attributor, debouncer, seen = Attributor(network), Debouncer(network.settings.decision), 0
        saliency = verdict = None
        if inputs:
            found, seen = attributor.attributions(np.stack(inputs)), seen + len(inputs)
            if seen >= shape.steps:
                # Plain Grad-CAM often points elsewhere in a network that attends to one place.
                newest = found.elementwise[-1, 0].cpu().numpy()
                saliency = in_image(newest / max(float(newest.max()), 1e-20), frame.pixels.shape, shape)
                verdict = debouncer.update(found.probability[-1].item(), len(inputs))
        yield from [(frame, saliency, verdict)] * len(inputs)


def in_image(values: Floats, shape: tuple[int, ...], settings: Input) -> Floats:
    """A map over the network's input, undistorted and placed on an image of `shape`."""
    image = np.zeros(shape[:2], np.float32)
    crop = image[crop_of(shape, settings)]
    axes = [
        np.interp((np.arange(size) + 0.5) / size, pixel_edges(cells, zoom), np.arange(cells + 1) - 0.5)
        for size, cells, zoom in zip(crop.shape, values.shape, settings.magnifications, strict=True)
    ]
    columns, rows = np.meshgrid(*(axis.astype(np.float32) for axis in axes[::-1]))
    crop[:] = cv2.remap(values, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return image

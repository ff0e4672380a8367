import numpy as np
import torch
from captum.attr import LayerGradCam, Saliency
from collision_footage import frames_at

from explicit_da_ros.collision.inputs import InputStream
from explicit_da_ros.collision.saliency import Attributor, store_saliency
from explicit_da_ros.collision.store import store_clips
from explicit_da_ros.collision.views import read_saliency
from explicit_da_ros.recordings.clips import read_clips
from explicit_da_ros.recordings.video import read_frames


def test_maps_equal_captum(untrained):
    network, _ = untrained
    stream, encoder = InputStream(network.settings.input), network.encoder
    window = torch.tensor(
        np.stack([row for frame in frames_at(np.arange(15) / 10) for row in stream.push(frame)[1]])
    )

    def logits(scaled):
        return network.head.logits(encoder.summarise(encoder.body(scaled))[0][None])

    scaled = encoder.scale(window).requires_grad_()
    # What comes later must change nothing, and nor must the way in which the stream is cut.
    attributor = Attributor(network)
    attributor.attributions(window[:5].numpy())
    found = attributor.attributions(torch.cat([window[5:], window.flip(0)]).numpy())
    gradient = Saliency(logits).attribute(scaled, target=1, abs=False)
    grad_cam = LayerGradCam(logits, encoder.body).attribute(scaled, target=1, relu_attributions=True)
    for ours, theirs in ((found.gradient, gradient), (found.grad_cam, grad_cam.detach())):
        assert theirs[-1].abs().max() > 0
        torch.testing.assert_close(
            ours[len(window) - 6], theirs[-1], rtol=1e-3, atol=1e-4 * theirs.abs().max().item()
        )


def test_maps_are_made_once_for_every_row(untrained, footage, tmp_path):
    network, _ = untrained
    (clip,) = store_clips(read_clips(footage)[:1], network.settings.input, tmp_path)
    file = store_saliency(network, [clip], tmp_path)[clip.file]
    written, steps = file.stat().st_mtime_ns, network.settings.input.steps
    stored = read_saliency(file, (48, 64), 0, len(clip) + 5)
    assert len(stored) == len(clip)
    direct = Attributor(network).maps(clip.read(0, steps)["input"].copy())
    assert np.abs(stored[:steps].astype(int) - direct).max() <= 1
    assert store_saliency(network, [clip], tmp_path)[clip.file].stat().st_mtime_ns == written


def test_explain_makes_a_video_with_a_frame_for_each_step(cli, footage, tmp_path):
    assert cli("collision", "explain", footage / "0_safe.mp4", "--out", tmp_path / "why.mp4").returncode == 0
    assert len(list(read_frames(tmp_path / "why.mp4"))) == 20 - 3

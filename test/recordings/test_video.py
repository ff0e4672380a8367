import struct

import av
import cv2
import numpy as np
import pytest

from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings.clips import Clip, read_clips, write_clips
from explicit_da_ros.recordings.video import VideoWriter, read_frames


def write_frames(folder, names):
    folder.mkdir()
    for k, name in enumerate(names):
        cv2.imwrite(str(folder / f"{name}.png"), np.full((4, 6, 3), k, np.uint8))
    (folder / "._junk.png").write_text("left by macOS")
    return folder


def test_a_written_video_reads_back(tmp_path):
    with VideoWriter(tmp_path / "a: b.mp4", 20) as video:
        for _ in range(3):
            video.write(np.full((31, 47, 3), [0, 0, 255], np.uint8))
    frames = list(read_frames(tmp_path / "a: b.mp4"))
    assert [frame.time for frame in frames] == [0, 0.05, 0.1]
    np.testing.assert_allclose(frames[2].pixels, np.full((32, 48, 3), [0, 0, 255]), atol=6)


def test_a_phones_video_is_turned_upright(tmp_path):
    path, picture = tmp_path / "phone.mp4", np.zeros((32, 48, 3), np.uint8)
    picture[:16, :16] = 255
    with VideoWriter(path, 10) as video:
        video.write(picture)
    # The track's display matrix, as a phone writes it for a quarter turn clockwise.
    content, one = bytearray(path.read_bytes()), 1 << 16
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, 0, one, 0, -one, 0)
    path.write_bytes(content)
    (frame,) = read_frames(path)
    np.testing.assert_array_equal(frame.pixels > 127, np.rot90(picture, -1) > 127)


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv"])
def test_a_cut_or_foreign_file_names_the_cause(tmp_path, name):
    path, random = tmp_path / name, np.random.default_rng(0)
    with av.open(str(path), "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("mpeg4", 10, width=32, height=32)
        for _ in range(60):
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(random.integers(0, 256, (32, 32, 3), np.uint8)))
            )
        container.mux(stream.encode())
    assert len(list(read_frames(path))) == 60
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match=r"cut short|damaged after frame"):
        list(read_frames(path))
    for content in ("", "no video"):
        path.write_text(content)
        with pytest.raises(InputError, match="not a readable video"):
            list(read_frames(path))


@pytest.mark.parametrize(
    ("names", "listing", "rate"),
    [
        (["f9", "f10", "F11"], None, 4),
        (["1.25", "1.5", "1.75"], None, None),
        ([1700000000000000000, 1700000000250000000, 1700000000500000000], None, None),
        ([0, 1, 2], "# s\n5\n5.25\n5.5\n\n", None),
        ([0, 1, 2], "2011-09-26 13:02:25.750000000\n2011-09-26 13:02:26\n2011-09-26 13:02:26.25\n", None),
    ],
)
def test_a_folder_of_frames_is_ordered_and_timed(tmp_path, names, listing, rate):
    if listing:
        (tmp_path / "timestamps.txt").write_text(listing)
    frames = read_frames(write_frames(tmp_path / "data", names), rate)
    assert [(frame.time, frame.pixels.max()) for frame in frames] == [(0, 0), (0.25, 1), (0.5, 2)]


def test_a_folders_rate_is_never_guessed(tmp_path):
    folder = write_frames(tmp_path / "data", ["0001", "0002"])
    with pytest.raises(InputError, match="--rate"):
        list(read_frames(folder))
    (folder / "times.txt").write_text("0\n")
    with pytest.raises(InputError, match="1 times for 2 images"):
        list(read_frames(folder))


def test_clips_are_written_and_read(tmp_path):
    clips = [
        Clip(tmp_path / "=a.mp4", 4.25, "007", "town"),
        Clip(tmp_path / "b", None, "b", "real", 30.0, "/front"),
    ]
    for clip in clips:
        clip.path.touch()
    write_clips(tmp_path, clips)
    assert read_clips(tmp_path) == read_clips(tmp_path / "clips.csv") == clips


@pytest.mark.parametrize("unknown", ["NaN", "n/a", "-"])
def test_an_unknown_impact_time_does_not_read_as_safe(tmp_path, unknown):
    (tmp_path / "a.mp4").touch()
    (tmp_path / "clips.csv").write_text(f"file,impact_time\na.mp4,{unknown}\n")
    with pytest.raises(InputError, match=f"impact_time is {unknown}; leave it empty"):
        read_clips(tmp_path)


def test_a_hand_written_list_of_clips(tmp_path):
    (tmp_path / "a.mp4").touch()
    index = tmp_path / "impacts.csv"
    index.write_text("File;Impact time (s)\n a.mp4 ;4,5\n")
    assert read_clips(index) == [Clip(tmp_path / "a.mp4", 4.5, "a.mp4", "default")]
    for rows, cause in (
        ("b.mp4,", "b.mp4 does not exist"),
        ("a.mp4,0:04", "'0:04'"),
        ("a.mp4,1\na.mp4,", "twice"),
    ):
        index.write_text(f"file,impact_time\n{rows}\n")
        with pytest.raises(InputError, match=cause):
            read_clips(index)

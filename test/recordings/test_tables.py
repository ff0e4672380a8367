import contextlib
import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings import ngsim, tables
from explicit_da_ros.recordings.csv_output import lane_change_lines, write_csv
from explicit_da_ros.recordings.track_sources import load_tracks
from explicit_da_ros.recordings.track_tables import read_track_table

CLEAN = "time,id,x,y\n0.1,007,1234.5,-1.75\n0.1,NA,8,-5.25\n0.2,007,1236.25,-1.5\n"
SAVED = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "grouped": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("123", "1.23"),
    "quoted thousands": CLEAN.replace("1234.5", '"1,234.50"').replace("-", "\u2212"),
    "letter case and units": CLEAN.replace("time,id,x,y", "Time (s),ID,X [m],Y"),
    "title and gaps": "Run 5, Tuesday\n\n" + CLEAN.replace("\n", ",,\n,,,,,\n\n"),
    "row of units": CLEAN.replace("y\n", "y\n[s],,[m],[m]\n"),
    "joined": CLEAN + "# second part\n" + CLEAN,
    "index column": "".join(f"{k or ''},{line}\n" for k, line in enumerate(CLEAN.splitlines())),
}


def read(folder, text):
    (folder / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_track_table(folder / "t.csv")


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_gives_the_clean_result(tmp_path, form):
    tracks, _ = read(tmp_path, SAVED[form])
    assert (tracks.time.tolist(), tracks.ids.tolist()) == ([0.1, 0.1, 0.2], ["007", "NA", "007"])
    assert tracks.position[:, :2].tolist() == [[1234.5, -1.75], [8, -5.25], [1236.25, -1.5]]
    assert np.isnan(tracks.position[:, 2]).all() and np.isnan(tracks.yaw).all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "lacks time"),
        ("time,id,x,y\n", "no rows"),
        ("time,track,x,y" + ",more" * 14 + "\n1" + ",1" * 17, "lacks id"),  # as wide as NGSIM
        (CLEAN.replace("time", "time (ms)"), "lacks time"),
        (CLEAN.replace("x,y", "x,y,X"), "two columns are named x"),
        (CLEAN.replace("-5.25", "NaN"), "line 3: y is empty or NaN"),
        (CLEAN.replace("-5.25", "inf"), "line 3: y is 'inf'"),
        (CLEAN.replace("-5.25", '"-5,25"'), "line 3: y is '-5,25'"),
        (CLEAN.replace("-5.25", "-5,25"), "line 3: more cells"),
        (CLEAN.replace("NA", ""), "line 3: id is empty"),
        (CLEAN + "0.2,007,5,5\n", "line 5: id '007' is in two places"),
        (CLEAN + '0.3,"007,5,5\n', "damaged table"),
        (CLEAN.replace("0.1", "100").replace("0.2", "200"), "must be in seconds"),
        ('time,id,x,y\n1,a,"1,234",2\n', "decimals or thousands"),
        ("time,id,x,y,yaw\n1,a,1,2,90\n", "degrees"),
        ("time,id,x,y\n" + "".join(f"{k},a,{1.5 * k},2\n" for k in range(60)), "frame numbers"),
        (
            'time,id,x,y,note\n0.1,a,1,2,"oh\n0.2,a,2,2,\n0.3,a,3,2,"no\n',
            "line 2: a quote in note is not closed",
        ),
        ("time;id;x;y\n0,1;a;1.234;-1,75\n", "x has a point"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_an_oversized_table_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 10)
    with pytest.raises(InputError, match="limit"):
        read(tmp_path, CLEAN)


@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.text(',;"\n\r\t .-e#\0a9', max_size=2)), max_size=4))
def test_any_edit_gives_finite_tracks_or_an_input_error(tmp_path, edits):
    text = CLEAN
    for place, insertion in edits:
        text = text[:place] + insertion + text[place + 1 :]
    with contextlib.suppress(InputError):
        assert np.isfinite(read(tmp_path, text)[0].position[:, :2]).all()


@given(st.permutations(range(3)))
def test_unsorted_rows_give_frames_in_time_order(tmp_path, order):
    header, *lines = CLEAN.splitlines()
    tracks, _ = read(tmp_path, "\n".join([header, *(lines[k] for k in order)]))
    assert [(frame.time, sorted(frame.ids)) for frame in tracks.frames()] == [
        (0.1, ["007", "NA"]),
        (0.2, ["007"]),
    ]


def test_ids_stay_text_in_a_spreadsheet_and_come_back_unchanged(tmp_path):
    ids = ["=1+1", "@sum", "-5", "-a", 'a,"b";c', "nan", "%s"]
    write_csv(tmp_path / "t.csv", ["time", "id", "x", "y"], [(0.5, name, -1.0, 2) for name in ids])
    assert read_track_table(tmp_path / "t.csv")[0].ids.tolist() == ids
    chances = np.array([[0.25, 0.5, 0.25]] * 6 + [[np.nan] * 3])
    rows = list(csv.reader(lane_change_lines(0.5, ids, chances, np.array([1] * 6 + [-1])).splitlines()))
    assert [row[1] for row in rows] == ["'=1+1", "'@sum", "-5", "'-a", *ids[4:]]
    assert rows[0][2:] == ["0.250000", "0.500000", "0.250000", "follow"] and rows[-1][2:] == [
        "",
        "",
        "",
        "unknown",
    ]


def ngsim_rows(start=1118846980000, location="us-101", direction=""):
    """Vehicle 5 moves from lane 2 to lane 3, whose boundary is 23 ft from the left edge."""
    return [
        dict.fromkeys(ngsim.HEADLESS[2], 0)
        | {"vehicle_id": 5, "frame_id": frame, "global_time": start + 100 * frame, "location": location}
        | {"local_x": 18.125 + frame / 4, "local_y": 5 * frame, "lane_id": 2 + (frame >= 20)}
        | {"direction": direction, "section_id": direction and 1}
        for frame in range(40)
    ]


def ngsim_text(rows, columns, separator=",", header=True):
    lines = [[name.title() for name in columns]] * header + [[row[name] for name in columns] for row in rows]
    return "".join(separator.join(map(str, line)) + "\n" for line in lines)


@pytest.mark.parametrize(
    "text",
    [
        ngsim_text(ngsim_rows(), ngsim.HEADLESS[0]),
        "  " + ngsim_text(ngsim_rows(), ngsim.HEADLESS[0], "   ", header=False),
        ngsim_text(ngsim_rows()[::-1] * 2, ngsim.HEADLESS[2]).replace("1118846980000", '"1,118,846,980,000"'),
    ],
    ids=["csv", "txt", "combined"],
)
def test_ngsim_is_the_same_in_its_three_layouts(tmp_path, text):
    tracks, lanes = read(tmp_path, text)
    frames = list(tracks.frames())
    assert len(tracks) == 40 and frames[0].ids == ["5"] and frames[1].time == 1118846980.1
    np.testing.assert_allclose(frames[4].position[0, :2], [20 * 0.3048, -19.125 * 0.3048])
    assert [(lane.left, lane.right) for lane in lanes[:2]] == [(-1, 1), (0, 2)] and len(lanes) == 6
    assert lanes[1].centre[0, 1] - lanes[1].width[0] / 2 == pytest.approx(-23 * 0.3048)


def test_ngsim_ids_that_are_reused_are_other_vehicles(tmp_path):
    rows = ngsim_rows() + ngsim_rows(start=1118846982000) + ngsim_rows(location="z-street", direction=4)
    read(tmp_path, ngsim_text(rows, ngsim.HEADLESS[2]))
    tracks, lane_map = load_tracks(tmp_path / "t.csv")
    assert tracks.ids.tolist() == ["5"] * 40 + ["5#2"] * 40 + ["5#3"] * 40
    assert np.cos(lane_map.match(tracks.position[[20, 60, 100]]).heading).round().tolist() == [1, 1, -1]


@pytest.mark.parametrize(
    "clock", [lambda ms: "1.11885E+12", lambda ms: ms / 1000], ids=["rounded", "seconds"]
)
def test_ngsim_with_another_clock_is_refused(tmp_path, clock):
    rows = [row | {"global_time": clock(row["global_time"])} for row in ngsim_rows()]
    with pytest.raises(InputError, match="not by 100 ms"):
        read(tmp_path, ngsim_text(rows, ngsim.HEADLESS[0]))


def test_convert_gives_ngsims_lanes_to_the_bag(tmp_path, cli):
    read(tmp_path, ngsim_text(ngsim_rows() + ngsim_rows(location="z", direction=4), ngsim.HEADLESS[2]))
    assert cli("convert", tmp_path / "t.csv", "--out", tmp_path / "bag").returncode == 0
    (tracks, lanes), (_, converted) = load_tracks(tmp_path / "t.csv"), load_tracks(tmp_path / "bag")
    np.testing.assert_allclose(
        converted.match(tracks.position).offset, lanes.match(tracks.position).offset, atol=1e-6
    )


def test_real_ngsim_rows_lie_in_the_lanes_that_they_name(data):
    path = data / "ngsim" / "us101_18_columns.csv"
    tracks, lane_map = load_tracks(path)
    named = np.loadtxt(path, delimiter=",", skiprows=1, usecols=13)
    assert (lane_map.match(tracks.position).lane + 1 == named)[named <= 6].mean() > 0.98
    tracks, lane_map = load_tracks(data / "ngsim" / "peachtree_25_columns.csv")
    assert (lane_map.match(tracks.position).lane >= 0).mean() > 0.98

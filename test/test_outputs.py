import os
import subprocess
import sys

import pytest

from explicit_da_ros.errors import InputError, explained
from explicit_da_ros.outputs import staged


def write_folder(path, text, overwrite=False):
    with staged(path, overwrite) as draft:
        draft.mkdir()
        (draft / "result").write_text(text)


def test_a_result_is_replaced_only_on_request(tmp_path):
    write_folder(tmp_path / "out", "old")
    with pytest.raises(InputError, match="--overwrite"):
        write_folder(tmp_path / "out", "new")
    assert (tmp_path / "out" / "result").read_text() == "old"
    write_folder(tmp_path / "out", "new", overwrite=True)
    assert (tmp_path / "out" / "result").read_text() == "new"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_users_own_folder_is_never_replaced(tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    with pytest.raises(InputError, match="other files"):
        write_folder(tmp_path, "new", overwrite=True)
    assert (tmp_path / "thesis.tex").exists()


def test_what_a_user_added_to_a_result_survives_an_overwrite(tmp_path):
    write_folder(tmp_path / "out", "old")
    (tmp_path / "out" / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"):
        write_folder(tmp_path / "out", "new", overwrite=True)
    assert (tmp_path / "out" / "notes.txt").read_text() == "mine"


def test_an_empty_folder_is_filled_in_place_even_if_a_log_appears_in_it(tmp_path):
    before = tmp_path.stat().st_ino
    with staged(tmp_path) as draft:
        draft.mkdir()
        (draft / "result").write_text("new")
        (tmp_path / "log").touch()
    assert tmp_path.stat().st_ino == before
    assert (tmp_path / "result").read_text() == "new" and (tmp_path / "log").exists()


def test_finished_work_is_kept_if_its_place_was_taken_meanwhile(tmp_path):
    with pytest.raises(InputError, match="kept as"), staged(tmp_path / "out.csv") as draft:
        draft.write_text("hours of work")
        (tmp_path / "out.csv").write_text("another run")
    assert (draft.read_text(), (tmp_path / "out.csv").read_text()) == ("hours of work", "another run")


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="pipe; name a file"):
        write_folder(tmp_path / "pipe", "new", overwrite=True)


def test_an_interrupted_write_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), staged(tmp_path / "out.csv") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_killed_write_leaves_the_old_result_whole(tmp_path):
    write_folder(tmp_path / "out", "old")
    program = (
        "import os, pathlib, sys; from explicit_da_ros.outputs import staged\n"
        "with staged(pathlib.Path(sys.argv[1]), True) as draft:\n"
        "    draft.mkdir(); (draft / 'result').write_text('half'); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", program, tmp_path / "out"]).returncode == -9
    assert (tmp_path / "out" / "result").read_text() == "old"


def test_a_missing_extra_is_named_with_its_install_command():
    with pytest.raises(SystemExit, match=r"needs libsumo.*pip install '\.\[sim\]'"), explained():
        raise ModuleNotFoundError(name="libsumo")

"""No command replaces a file that is not plainly its own earlier output."""

import inspect
import re
from pathlib import Path
from typing import get_type_hints

import encoders
import polars as pl
import pytest
import typer

from mmhar import InputError, files, read
from mmhar.cli.app import app
from mmhar.recognition.model import load_model

SCENE = encoders.random_recording()
WORK = "Somebody's only copy\n"

# By command and parameter: a command line that writes to something that is there already.
OUTPUTS = {
    ("demo", "report"): "--report mine.html",
    ("recognize", "report"): "a.csv --report mine.html",
    ("calibrate", "plan"): "a.csv --plan mine.png",
    ("convert", "target"): "a.csv mine.csv",
    ("convert", "output"): "a.csv -o mine.parquet",
    ("record", "output"): "a.csv -o mine.csv",
    ("train", "output"): "data -o mine.onnx",
    ("train-default", "output"): "data -o mine.onnx",
    ("evaluate", "report"): "data --report mine.html",
    ("evaluate", "tables"): "data --table mine.csv",
    ("evaluate", "figures"): "data --figure mine.png",
    ("evaluate", "predictions"): "data --predictions mine",
    ("simulate", "output"): "--count 1 -o mine",
    ("compose", "output"): "data --count 1 -o mine",
    ("datasets fetch", "folder"): "rehab mine --repository nowhere",
    ("benchmark paper", "report"): "--report mine.html",
    ("benchmark models", "tables"): "data --table mine.tex",
    ("benchmark models", "figures"): "data --figure mine.png",
    ("benchmark clustering", "plot"): "data --plot mine.png",
}
ONLY_READ = {"path", "paths", "source", "data", "root", "test", "site", "site_file", "model_file", "motions"}
ONLY_ADDED_TO = {"state", "corrections", "keep"}  # Folders whose own tests show that nothing in them is lost.


def path_parameters(command, name=()):
    for word, inner in getattr(command, "commands", {}).items():
        yield from path_parameters(inner, (*name, word))
    if command.callback and not hasattr(command, "commands"):
        hints = get_type_hints(inspect.unwrap(command.callback))
        yield from ((" ".join(name), parameter) for parameter, hint in hints.items() if "Path" in str(hint))


PARAMETERS = set(path_parameters(typer.main.get_command(app)))


def test_every_path_that_a_command_writes_is_listed():
    assert {own for own in PARAMETERS if own[1] not in ONLY_READ | ONLY_ADDED_TO} <= OUTPUTS.keys()


@pytest.mark.parametrize(("command", "parameter"), sorted(PARAMETERS & OUTPUTS.keys()))
def test_someones_file_is_not_replaced(mmhar_cli, tmp_path, command, parameter):
    arguments = OUTPUTS[command, parameter].split()
    (name,) = (word for word in arguments if word.startswith("mine"))
    theirs = tmp_path / (name if "." in name else "mine/manifest.csv")
    for folder in (".", "data/walk", "data/fall"):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        SCENE.save(tmp_path / folder / "a.csv")
    theirs.parent.mkdir(exist_ok=True)
    theirs.write_text(WORK)
    status, _, error = mmhar_cli(*command.split(), *arguments)
    assert (status, theirs.read_text()) == (2, WORK)
    assert name in error.splitlines()[-1] and "exist" in error


def test_a_wildcard_does_not_cost_a_recording(mmhar_cli, tmp_path):
    SCENE.save(tmp_path / "a.csv")
    SCENE.frames(0, 9).save(tmp_path / "b.csv")
    assert (
        mmhar_cli("recognize", "--report", "b.csv", "a.csv")[0]
        == mmhar_cli("convert", "a.csv", "b.csv")[0]
        == 2
    )
    assert read(tmp_path / "b.csv").frame_count == 9
    assert mmhar_cli("convert", "a.csv", "a.csv", "--overwrite")[0] == 2
    assert mmhar_cli("convert", "a.csv", "b.csv", "--overwrite")[0] == 0
    assert read(tmp_path / "b.csv").frame_count == 30


def test_earlier_output_is_replaced_by_its_own_kind_only(mmhar_cli, tmp_path):
    SCENE.save(tmp_path / "a.csv")
    load_model().save(tmp_path / "m.onnx")
    assert [
        mmhar_cli("recognize", "a.csv", "--report", name)[0] for name in ("r.html", "r.html", "m.onnx")
    ] == [0, 0, 2]
    files.check_output(tmp_path / "m.onnx", kind=files.MODEL)
    with pytest.raises(InputError, match="not a model that mmhar wrote"):
        files.check_output(tmp_path / "r.html", kind=files.MODEL)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("step", ["write_parquet", "sink_parquet"])
def test_a_full_disk_is_one_message_and_loses_nothing(mmhar_cli, tmp_path, monkeypatch, step):
    SCENE.save(tmp_path / "a.csv")
    (tmp_path / "b.parquet").write_text(WORK)
    owner = pl.DataFrame if step == "write_parquet" else pl.LazyFrame
    write = getattr(owner, step)
    monkeypatch.setattr(owner, step, lambda table, path, **settings: write(table, "/dev/full", **settings))
    status, _, error = mmhar_cli("convert", "a.csv", "b.parquet", "--overwrite")
    assert status == 2
    assert re.fullmatch(r"error: b.parquet: cannot be written: the disk (is|may be) full.*\n", error)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "b.parquet"]
    assert (tmp_path / "b.parquet").read_text() == WORK

import json
import shutil

import numpy as np
import pytest
from blobs import blob_scene, doing, write_blob_set

from mmhar import Recognizer
from mmhar.files import replacing
from mmhar.formats import write
from mmhar.learning.network import Network
from mmhar.recognition.model import load_model
from mmhar.synthesis import simulate_clip

QUICK = ("--updates", 40)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_blob_set(tmp_path_factory.mktemp("blobs"))


@pytest.fixture
def evaluate(mmhar_cli):
    def run(*arguments):
        status, out, error = mmhar_cli("evaluate", *arguments, "--json", "--jobs", 1)
        assert status == 0, error
        return json.loads(out)

    return run


@pytest.mark.parametrize("arch", ["tcn", "lstm"])
def test_a_trained_model_has_the_users_labels_and_needs_their_channels(mmhar_cli, data, tmp_path, arch):
    assert mmhar_cli("train", data, "-o", "my.onnx", "--arch", arch, *QUICK)[0] == 0
    for label in ("up", "down"):
        (person,) = Recognizer(tmp_path / "my.onnx").run(blob_scene([doing(label, x=1)], 3, seed=9)).people
        assert person.activity == label
        assert {segment.activity for segment in person.segments} <= {"up", "down"}
    write(blob_scene([doing("up")], 3).without_doppler(), tmp_path / "flat.csv")
    status, _, error = mmhar_cli("recognize", "flat.csv", "--model", "my.onnx")
    assert (status, "flat.csv" in error, "no doppler" in error) == (2, True, True)


def test_the_same_seed_gives_the_same_model(mmhar_cli, data, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        mmhar_cli("train", data, "-o", name, "--seed", seed, "--updates", 10)
    a, b, c = (load_model(tmp_path / name) for name in "abc")
    features = np.ones((1, 5, a.width), np.float32)
    a, b, c = (model.run(features, model.initial_state())[0].tolist() for model in (a, b, c))
    assert a == b != c


def test_evaluate_holds_out_subjects_and_writes_a_report(evaluate, data, tmp_path):
    scores = evaluate(data, *QUICK)
    assert (scores["accuracy"], scores["macro_f1"], scores["labels"]) == (1, 1, ["down", "up"])
    assert scores["confusion"] == [[6, 0], [0, 6]]
    assert [fold["name"] for fold in scores["folds"]] == ["a", "b"]
    assert (len(scores["predictions"]), list(scores["by_head_count"])) == (12, ["1"])
    page = (tmp_path / "mmhar-evaluation.html").read_text()
    assert all(
        part in page for part in ("Confusion matrix", "Precision", "Folds", "Worst mistakes", "Settings")
    )


def test_windows_are_cut_from_test_rows_only(evaluate, data):
    scores = evaluate(data, "--split", "random", "--window", 2, "--stride", 0.5, *QUICK)
    assert [(one["start_s"], one["end_s"]) for one in scores["predictions"]] == 2 * [
        (0, 2),
        (0.5, 2.5),
        (1, 3),
    ]


def test_a_report_lists_every_wrong_file(mmhar_cli, tmp_path):
    (tmp_path / "set/lying").mkdir(parents=True)
    write(simulate_clip(["walk"], np.random.default_rng(1)).recording, tmp_path / "walk.parquet")
    for number in range(27):
        shutil.copy(tmp_path / "walk.parquet", tmp_path / f"set/lying/{number}.parquet")
    status, out, _ = mmhar_cli("evaluate", "set", "--model", "default", "--report", "r.html", "--jobs", 1)
    assert (status, "Accuracy 0.0 %" in out) == (0, True)
    page = (tmp_path / "r.html").read_text()
    assert all(f"lying/{number}.parquet" in page for number in range(27))


def test_labels_that_a_model_lacks_are_no_errors(evaluate, data):
    scores = evaluate(data, "--model", "default")
    assert (scores["accuracy"], scores["samples"]) == (None, 0)
    assert {name: own["samples"] for name, own in scores["unknown_labels"].items()} == {"down": 6, "up": 6}


def test_our_own_outputs_are_replaced_and_the_users_files_are_not(mmhar_cli, data, tmp_path):
    outputs = {"--table": "t.csv", "--figure": "f.pdf", "--report": "r.html"}
    command = ("evaluate", data, "--split", "random", "--updates", 10, "--jobs", 1, "--table", "t.tex")
    for _ in range(2):
        assert mmhar_cli(*command, *(word for pair in outputs.items() for word in pair))[0] == 0
    assert (tmp_path / "f.pdf").read_bytes().startswith(b"%PDF")
    for option, name in outputs.items():
        (tmp_path / name).write_text("mine")
        status, _, error = mmhar_cli(*command, option, name)
        assert (status, "--overwrite" in error, (tmp_path / name).read_text()) == (2, True, "mine")
    assert "one of the inputs" in mmhar_cli(*command, "--table", data / "manifest.csv", "--overwrite")[2]
    assert "already exists" in mmhar_cli(*command, "--predictions", data, "--overwrite")[2]
    assert "already exists" in mmhar_cli("train", data, "-o", "t.csv")[2]


@pytest.mark.parametrize("flags", [(), ("--scene",), ("--unordered",)])
def test_several_people_in_class_folders(evaluate, tmp_path, flags):
    folder = write_blob_set(tmp_path / "set", ("up", "down", "up+down", "down+up"), subjects=(), takes=5)
    scores = evaluate(folder, *flags, "--updates", 100)
    pairs = ["down+up"] if "--unordered" in flags else ["down+up", "up+down"]
    assert (scores["accuracy"], scores["by_head_count"]["2"]["labels"]) == (1, pairs)
    assert scores["by_head_count"]["2"]["head_count_accuracy"] == 1
    assert scores["by_person"]["confusion"] == [[3, 0], [0, 3]]


def test_intervals_are_scored_as_a_timeline(evaluate, tmp_path):
    scene = simulate_clip(["fall"], np.random.default_rng(1))
    write(scene.recording, tmp_path / "a.parquet")
    rows = [f"a.parquet,{s.activity},{s.start_s},{s.end_s}" for s in scene.people[0].segments]
    (tmp_path / "manifest.csv").write_text("\n".join(["path,label,start_s,end_s", *rows]))
    intervals = evaluate(tmp_path, "--model", "default")["intervals"]
    assert (intervals["fall_recall"], intervals["false_alarms"]) == (1, 0)
    assert intervals["segment_f1"] > 0.6


def test_fine_tuning_adds_a_label_and_keeps_the_rest(mmhar_cli, tmp_path):
    folder = write_blob_set(tmp_path / "set", ("up",), subjects=())
    assert mmhar_cli("train", folder, "-o", "tuned.onnx", "--from", "default", "--updates", 80)[0] == 0
    recognizer = Recognizer(tmp_path / "tuned.onnx")
    assert recognizer.model.labels == (*load_model().labels, "up")
    assert recognizer.run(blob_scene([doing("up")], 3, seed=9)).activity == "up"
    assert recognizer.run(simulate_clip(["fall"], np.random.default_rng(1)).recording).activity == "fall"


def test_the_shipped_recipe_runs_on_simulation_alone(mmhar_cli, tmp_path):
    assert mmhar_cli("train-default", tmp_path, "--sets", "", "-o", "m.onnx", "--updates", 20)[0] == 0
    assert load_model(tmp_path / "m.onnx").labels == load_model().labels


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--arch", "gpt"), "lstm"),
        (("--split", "day"), "no column 'day'"),
        (("--stride", 1), "needs --window"),
        (("--window", 0), "--window"),
        (("--device", "abacus"), "--device"),
        (("--model", "gone.onnx"), "gone.onnx"),
        (("--report", "nowhere/r.html"), "nowhere"),
        (("--table", "t.xlsx"), ".csv or .tex"),
        (("--figure", "f.jpg"), ".pdf, .png or .svg"),
        (("--model", "default", "--seeds", 2), "--seeds cannot apply"),
        (("--model", "default", "--scene"), "--scene cannot apply"),
        (("--model", "default", "--device", "cpu"), "--device cannot apply"),
    ],
)
def test_bad_settings_are_named(mmhar_cli, data, arguments, cause):
    status, out, error = mmhar_cli("evaluate", data, "--json", *arguments)
    assert (status, out) == (2, "")
    assert cause in error


def test_one_class_is_refused(mmhar_cli, tmp_path):
    status, _, error = mmhar_cli("train", write_blob_set(tmp_path / "set", ("up",)), "-o", "m.onnx")
    assert (status, "only one class" in error) == (2, True)


def test_an_interrupted_run_leaves_the_old_model(mmhar_cli, data, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Network, "fit", interrupt)
    (tmp_path / "m.onnx").write_text("old")
    assert mmhar_cli("train", data, "-o", "m.onnx", "--overwrite")[0] not in (0, 2)
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "m.onnx") as scratch:
        scratch.write_text("half")
        interrupt()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("m.onnx", "old")]

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

pytest.importorskip("torch")

from sklearn.metrics.cluster import pair_confusion_matrix

from mmhar import Recording
from mmhar.cli.benchmark import app
from mmhar.errors import InputError
from mmhar.formats.dataset import Row
from mmhar.learning.studies.cluster_samples import SceneFrames
from mmhar.learning.studies.clustering_study import clustering_study
from mmhar.learning.studies.paper import blind_prediction, paper_study
from mmhar.recognition.model import load_model
from mmhar.synthesis import CLUTTER, GHOST, simulate_clip
from mmhar.synthesis.export import Entry, write_scenes
from mmhar.views.reports.study_reports import write_paper_report
from mmhar.views.reports.study_tables import paper_tables

CLASSES = {
    ("walk",): 3,
    ("fall",): 3,
    ("sit_down", "stand_up"): 3,
    ("stand_up", "sit_down", "stand_up"): 3,
}


def small_scenes(seed):
    rng = np.random.default_rng(seed)
    for labels, count in CLASSES.items():
        for _ in range(count):
            yield labels, simulate_clip(labels, rng, duration_s=4.0, spacing_m=1.6)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("studies") / "$cl<b>ips$"
    write_scenes((Entry(scene, "+".join(labels)) for labels, scene in small_scenes(0)), root, False)
    return root


def test_the_paper_study_pools_generations_and_accounts_for_every_sample(tmp_path):
    study = json.loads(json.dumps(paper_study([1, 2], 10, classes=CLASSES, scenes=small_scenes)))
    assert list(study["methods"]) == ["lstm", "default", "shipped"]
    for method in study["methods"].values():
        scores = method["by_head_count"]
        assert {count: own["samples"] for count, own in scores.items()} == {"1": 4, "2": 2, "3": 2}
        assert sum(own["errors"] for own in scores.values()) == len(method["mistakes"])
        for own in scores.values():
            assert np.trace(own["confusion"]) + own["errors"] == np.sum(own["confusion"]) == own["samples"]
            assert 0 <= own["errors_of_head_count"] <= own["errors"]
    accuracies, _ = paper_tables(study)
    assert accuracies.rows[0][1:] == ["95.75 %", "97.59 %", "98.01 %"]
    write_paper_report(tmp_path / "paper.html", study)
    page = (tmp_path / "paper.html").read_text()
    assert page.count('<table class="matrix">') == 3 * 3
    assert "simulated" in page


def test_a_one_person_class_does_not_tell_the_model_the_head_count():
    pair = simulate_clip(["sit_down", "stand_up"], np.random.default_rng(0), spacing_m=2.0).recording
    alone, together = (
        blind_prediction(load_model(), Row(Path("clip"), labels), pair)
        for labels in (("sit_down",), ("sit_down", "stand_up"))
    )
    assert alone.labels == together.labels
    assert len(alone.labels) == alone.people_found > 1


def test_models_gives_a_row_for_each_architecture(folder, tmp_path):
    table = tmp_path / "models.csv"
    options = ("--arch", "forest,lstm", "--seeds", 2, "--updates", 10, "--jobs", 1, "--json")
    study = json.loads(run("models", folder, *options, "--window", 3, "--stride", 1, "--table", table))
    assert [model["arch"] for model in study["models"]] == ["forest", "lstm"]
    for model in study["models"]:
        assert model["samples"] == 2 * len(CLASSES)
        assert list(model["accuracy_by_seed"]) == ["0", "1"]
        assert model["accuracy"] == pytest.approx(np.mean(list(model["accuracy_by_seed"].values())))
        assert min(model["parameters"], model["training_s"], model["latency_ms"]) > 0
        assert (model["p_value"] is None) == (model["arch"] == study["best"])
    assert (study["window_s"], study["stride_s"]) == (3, 1)
    assert [line.split(",")[0] for line in table.read_text().splitlines()] == ["method", "forest", "lstm"]


def test_agreement_is_the_f1_of_scikit_learns_pair_counts():
    rng = np.random.default_rng(0)
    owners, labels = rng.integers(GHOST, 3, 60), rng.integers(-1, 4, 60)
    singles = 100 + np.arange(60)  # Clutter, ghosts and noise pair with nothing.
    (_, merged), (split, right) = pair_confusion_matrix(
        np.where(owners < 0, singles, owners), np.where(labels < 0, singles, labels)
    )
    sample = SceneFrames([np.zeros((60, 3))], 3, [owners])
    assert sample.agreement([labels]) == pytest.approx(2 * right / (2 * right + merged + split))


@pytest.mark.parametrize(
    ("sizes", "noise", "right"),
    [
        ((20, 20), 5, True),
        ((20, 20, 3), 0, True),
        ((40,), 0, False),
        ((14, 14, 14), 0, False),
        ((), 9, False),
    ],
)
def test_only_sizeable_clusters_count_as_people(sizes, noise, right):
    labels = np.repeat(np.arange(-1, len(sizes)), [noise, *sizes])
    assert SceneFrames([np.zeros((len(labels), 3))], 2, None).head_count_share([labels]) == right


def test_samples_come_from_the_busier_frames():
    counts = [0, 2, 9, 0, 1, 7]
    recording = Recording.from_frames([np.ones((count, 3)) for count in counts], np.arange(6) / 10)
    sample = SceneFrames.of(recording, 1, np.repeat(np.arange(6), counts))
    assert [own.tolist() for own in sample.owners] == [[2] * 9, [5] * 7]
    assert SceneFrames.of(recording.frames(0, 1), 1).frames == []


@pytest.mark.parametrize("owners_known", [True, False])
def test_the_search_finds_the_only_radius_that_parts_two_people(owners_known):
    # Two columns 0.33 m apart, of points 0.28 m apart, and one stray point.
    points = np.array([*([x, 2, 0.28 * level] for x in (0, 0.33) for level in range(6)), [3, 3, 3]])
    sample = SceneFrames([points], 2, [np.array([0] * 6 + [1] * 6 + [CLUTTER])])
    study = clustering_study([sample if owners_known else replace(sample, owners=None)] * 2, "columns")
    assert study["criterion"] == ("agreement" if owners_known else "head_count")
    assert study["best"] == {"radius_m": 0.3, "min_points": 1}
    best, papers, *_ = (method[study["criterion"]] for method in study["methods"])
    assert best == 1 > papers


def test_settings_are_chosen_without_the_scored_samples():
    def column(gap_m):
        return SceneFrames([np.outer(np.arange(4), [0, 0, gap_m])], 1, None)

    study = clustering_study([column(0.18), column(0.7)], "columns")
    assert study["best"]["radius_m"] == 0.2
    assert study["methods"][0]["head_count"] == 0
    assert "one person" in study["warnings"][0]


@pytest.mark.parametrize("own_data", [True, False])
def test_clustering_writes_its_plot(folder, tmp_path, own_data):
    plot = tmp_path / "study.png"
    options = ("--samples", 2, "--plot", plot, "--jobs", 1, "--json")
    study = json.loads(run("clustering", *[folder] * own_data, *options))
    assert study["data"] == (folder.name if own_data else "simulated")
    assert np.shape(study["grid"]) == (len(study["min_points"]), len(study["radii_m"]))
    assert [method["agreement"] is None for method in study["methods"]] == [own_data] * 4
    assert plot.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("paper", "--updates", 0), "--updates"),
        (("paper", "--report", "missing/report.html"), "does not exist"),
        (("models", ".", "--arch", "tcn,resnet"), "no 'resnet'"),
        (("models", "missing"), "missing"),
        (("clustering", "--plot", "plot.txt"), "--plot"),
    ],
)
def test_bad_input_is_refused_before_the_long_work(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=cause):
        run(*arguments)

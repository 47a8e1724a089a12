"""The Python API, as a researcher uses it."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from blobs import blob_scene, doing, write_blob_set
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from torch.utils.data import DataLoader

import mmhar
from mmhar.formats import write
from mmhar.learning.evaluation.tables import Table


class Rise:
    """Calls a sample by the training sample whose height changed most alike. It may be fitted only once."""

    def fit(self, samples, labels):
        assert not hasattr(self, "known")
        self.known = list(zip(rises(samples)[:, 0], labels, strict=True))

    def predict(self, samples):
        return [min(self.known, key=lambda pair: abs(pair[0] - rise))[1] for rise in rises(samples)[:, 0]]


class Always:
    def __init__(self, answer="up"):
        self.answer = answer

    def fit(self, samples, labels):
        pass

    def predict(self, samples):
        return [self.answer] * len(samples)


class Guess(Always):
    def predict(self, samples):
        return np.random.choice(["up", "down"], len(samples))  # noqa: NPY002


def rises(samples):
    return np.array([[np.cov(one.times, one.points[:, 2])[0, 1] if one.tracked else 0] for one in samples])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Blobs, with a recording in which nobody is found and one that falls silent."""
    folder = write_blob_set(tmp_path_factory.mktemp("blobs"))
    stray = [np.array([[0, 2, 1, 0.1 * (at % 7)]])[: at % 25 == 0] for at in range(54)]
    write(mmhar.Recording.from_frames(stray, np.arange(54) / 18), folder / "up/stray.parquet")
    whole = blob_scene([doing("down")], 3, seed=7)
    write(whole.select(whole.frame_indices < 27), folder / "down/silent.parquet")
    with (folder / "manifest.csv").open("a") as file:
        file.write("\nup/stray.parquet,up,a\ndown/silent.parquet,down,b")
    return mmhar.load_dataset(folder)


@pytest.mark.parametrize("split", ["subject", "random"])
@pytest.mark.parametrize("cut", [{}, {"window_s": 1, "stride_s": 0.5}])
def test_a_learner_in_the_users_own_loop_gets_the_accuracy_of_evaluate(data, split, cut):
    right = []
    for train, test in data.folds(split):
        learner, known, unseen = Rise(), train.samples(**cut), test.samples(**cut)
        learner.fit(known, [sample.label for sample in known])
        right += [said == one.label for said, one in zip(learner.predict(unseen), unseen, strict=True)]
    scores = mmhar.evaluate(data, split=split, learner=Rise(), **cut)
    assert (scores.accuracy, scores.samples) == (np.mean(right), len(right))
    assert 0.5 < scores.accuracy < 1 or not cut


def test_samples_hold_one_persons_points_from_their_first_frame(tmp_path):
    data = mmhar.load_dataset(write_blob_set(tmp_path, ("up+down",), takes=1, subjects=()))
    left, right = data.samples()
    assert (left.label, right.label, left.points.shape[1], left.points.dtype) == ("up", "down", 5, np.float32)
    assert left.points[:, 0].max() < 0 < right.points[:, 0].min()
    for one in (left, right):
        assert (one.times[0], len(one.times), one.tracked) == (0, len(one.points), True)
        assert len(one.points) > 0.9 * 20 * 54
    left.points[:] = 0
    assert data.samples()[0].points.any()
    with pytest.raises(mmhar.InputError, match="have no order"):
        mmhar.load_dataset(tmp_path, unordered=True).samples()


def test_a_person_column_picks_that_person_for_samples_and_windows(data, tmp_path):
    write(blob_scene([doing("up", x=-1), doing("down", x=1)], 3), tmp_path / "a.csv")
    (tmp_path / "manifest.csv").write_text(
        "path,label,start_s,end_s,person\na.csv,down,0,3,2\na.csv,up,0,3,1"
    )
    pair = mmhar.load_dataset(tmp_path)
    assert [(one.label, round(one.points[:, 0].mean())) for one in pair.samples()] == [
        ("down", 1),
        ("up", -1),
    ]
    assert mmhar.evaluate(data, test=pair, window_s=2.5, updates=30, log=print).accuracy == 1


def test_no_row_or_window_is_dropped(data):
    by_name = {one.path.rpartition("/")[2]: one for one in data.samples(1)}
    assert len(data.samples(1)) == 3 * len(data)
    assert (by_name["stray.parquet"].tracked, len(by_name["stray.parquet"].points)) == (False, 1)
    assert by_name["silent.parquet"].points.shape == (0, 5)
    assert all(0 <= one.times.min() <= one.times.max() < 1 for one in data.samples(1) if len(one.times))


def test_a_learner_that_trips_over_an_empty_sample_is_told_so(data):
    highest = FunctionTransformer(lambda samples: [[one.points[:, 2].max()] for one in samples])
    with pytest.raises(ValueError, match=r"In 1 sample.* no point"):
        mmhar.evaluate(data, learner=make_pipeline(highest, ExtraTreesClassifier(2)), window_s=1)


def test_samples_suit_a_data_loader(data):
    samples = data.where(label="up").samples()
    points, times, mask, classes = next(iter(DataLoader(samples, len(samples), collate_fn=samples.collate)))
    assert mask.sum(1).tolist() == [len(one.points) for one in samples]
    np.testing.assert_array_equal(points[1][mask[1]], samples[1].points)
    np.testing.assert_allclose(times[1][mask[1]], samples[1].times, rtol=1e-6)
    assert {samples.classes[number] for number in classes} == {"up"} != set(samples.classes)
    assert next(iter(DataLoader(samples))).label == ("up",)


def test_seeds_vary_a_learner_repeatably_and_give_an_interval(data):
    first, again = (mmhar.evaluate(data, learner=Guess(), seeds=4, seed=1) for _ in range(2))
    each = list(first.accuracy_by_seed.values())
    assert first.to_dict() == again.to_dict() == json.loads(json.dumps(first.to_dict()))
    assert (list(first.accuracy_by_seed), first.samples) == ([1, 2, 3, 4], 14)
    assert first.accuracy == pytest.approx(np.mean(each))
    assert first.accuracy_interval[1] - first.accuracy == pytest.approx(
        3.182 * np.std(each, ddof=1) / 2, 1e-3
    )
    assert each[2] == mmhar.evaluate(data, learner=Guess(), seed=3).accuracy


def test_windows_and_seeds_do_not_make_a_difference_more_significant(data):
    trees = make_pipeline(FunctionTransformer(rises), ExtraTreesClassifier(5))
    once = mmhar.compare(data, [Always(), trees])
    assert once.best == "ExtraTreesClassifier"
    assert 0.01 < once.p_values["Always"] < 0.2
    only_up = data.where(label="up")
    for many in ({}, {"window_s": 1, "stride_s": 0.1, "seeds": 3}):
        comparison = mmhar.compare(only_up, {"right": Always(), "wrong": Always("down")}, **many)
        assert comparison.p_values == {"wrong": 2 / 2**7}
    assert "<td>wrong</td><td>0.0</td>" in comparison._repr_html_()


def test_another_sets_unknown_labels_are_counted_apart(data, tmp_path):
    other = write_blob_set(tmp_path / "other", ("up", "stay"), takes=1)
    with pytest.warns(UserWarning, match=r"left out of the scores: stay \(2\)"):
        scores = mmhar.evaluate(data, test=other, learner=Always())
    assert (scores.accuracy, scores.samples, scores.settings["test"]) == (1, 2, "other")
    assert scores.unknown_labels == {"stay": {"samples": 2, "predicted": {"up": 2}}}
    with pytest.warns(UserWarning, match="7 file.* on both sides"):
        mmhar.evaluate(data, test=data.where(subject="a"), learner=Always())
    with pytest.raises(mmhar.InputError, match="has the labels stay"):
        mmhar.evaluate(data, test=mmhar.load_dataset(other).where(label="stay"))


def test_a_model_that_never_saw_doppler_is_not_shown_it(tmp_path):
    folder = write_blob_set(tmp_path / "with", takes=1)
    flat = write_blob_set(tmp_path / "without", takes=1)
    for path in flat.glob("*/*.csv"):
        write(mmhar.read(path).without_doppler(), path)
    mmhar.train(flat, arch="lstm", updates=10).save(tmp_path / "flat.onnx")
    model = mmhar.load_model(tmp_path / "flat.onnx")
    said = {
        window_s: [
            mmhar.evaluate(one, model=model, window_s=window_s, log=print).predictions
            for one in (folder, flat)
        ]
        for window_s in (None, 2, 60)
    }
    assert all(shown == hidden for shown, hidden in said.values())
    assert said[60] == said[None]
    assert mmhar.train(folder, parent=model, updates=10).settings.knows_doppler


def test_predictions_become_a_data_set_that_is_read_the_same_way(data, tmp_path):
    moved = mmhar.load_dataset(data.root, mount=mmhar.Mount(1, 5), frame_rate=9)
    scores = mmhar.evaluate(moved, learner=Always("down"), window_s=3, seeds=2)
    scores.save_predictions(tmp_path / "said")
    said = mmhar.load_dataset(tmp_path / "said")
    assert said.listing.files() == moved.listing.files()
    assert [(row.labels, row.start_s, row.end_s) for row in said.rows[:2]] == [
        (("down",), 0, 3),
        (("down",), 3, 6),
    ]
    assert (len(said), said.rows[0].groups["given_label"], said.rows[0].groups["subject"]) == (28, "up", "a")
    with pytest.raises(mmhar.InputError, match="already exists"):
        scores.save_predictions(tmp_path / "said")


def test_names_stay_text_in_every_table_and_figure(data, tmp_path):
    name = r"=a_b & 5% <b>$\x{"
    table = Table("title\nmore", ["method", "± (95 %)"], [[name, "1.0"]])
    assert list(csv.reader(table.to_csv().splitlines()))[1] == [f"'{name}", "1.0"]
    assert r"=a\_b \& 5\% \textless{}b\textgreater{}\$\textbackslash{}x\{ & 1.0 \\" in table.to_latex()
    assert "% title more\n" in table.to_latex()
    assert "<b>" not in table._repr_html_()
    comparison = mmhar.compare(data, {name + "$": Guess}, seeds=2)
    mmhar.plot_scores(comparison, tmp_path / "a.png")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "<th>down</th>" in replace(comparison.scores[name + "$"], warnings=[])._repr_html_()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"learner": Always(), "arch": "lstm"}, "--arch cannot apply"),
        ({"learner": Always(), "model": "default"}, "learner cannot apply"),
        ({"learner": object()}, "needs fit"),
        ({"learner": Always(1)}, "must give labels"),
        ({"arch": Always}, "subclass of mmhar.Network"),
        ({"seeds": 0}, "--seeds"),
        ({"seed": -1}, "--seed"),
    ],
)
def test_what_cannot_apply_is_refused(data, settings, cause):
    with pytest.raises(mmhar.InputError, match=cause):
        mmhar.evaluate(data, **settings)


def test_where_names_a_mistake(data):
    assert len(data.where(subject=["a", "b"], label="up")) == 7
    with pytest.raises(mmhar.InputError, match="no row's subject is 'c'"):
        data.where(subject=["a", "c"])
    with pytest.raises(mmhar.InputError, match="no column 'day'"):
        data.where(day=1)

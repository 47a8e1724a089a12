import hashlib
from pathlib import Path

import numpy as np
import onnx
import pytest
from blobs import blob_scene, doing

from mmhar import InputError, Recognizer
from mmhar.recognition.features.describer import POINT_WIDTH, POINTS_FROM, describe
from mmhar.recognition.model import DIGEST_KEY, DIGEST_LENGTH, SETTINGS_KEY, Model, digest, load_model

STORED = Path(__file__).parent / "stored"


def fixed_points(columns):
    """Points and their times that no library's random numbers can change."""
    seeds = (hashlib.sha256(bytes([index])).digest()[:columns] for index in range(200))
    points = np.array([list(seed) for seed in seeds]) / 255
    points[:, :4] += (0, 2, 0, -0.5)
    return points.astype(np.float32), np.arange(200) // 10 * 0.055 + 0.6 * (np.arange(200) >= 120)


def test_the_default_model_is_small_and_valid_onnx():
    model = load_model()
    assert len(model.content) < 1_000_000
    assert model.settings.provenance["parameters"] <= 100_000
    onnx.checker.check_model(onnx.load_from_string(model.content))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: b"", "not an mmhar model"),
        (lambda content: b"frame,x,y,z\n", "not an mmhar model"),
        (lambda content: content[:-1000], "cut short"),
        (lambda content: content[:50_000] + bytes([content[50_000] ^ 1]) + content[50_001:], "damaged"),
    ],
)
def test_a_damaged_model_is_named(tmp_path, damage, cause):
    (tmp_path / "my.onnx").write_bytes(damage(load_model().content))
    with pytest.raises(InputError, match=f"my.onnx: .*{cause}"):
        load_model(tmp_path / "my.onnx")


def test_a_later_format_asks_for_a_newer_mmhar():
    body = load_model().content[:-DIGEST_LENGTH].replace(b'"format_version":2', b'"format_version":3')
    with pytest.raises(InputError, match="newer mmhar"):
        Model(body + digest(body))


@pytest.mark.parametrize("label", ["up", "down"])
def test_a_stored_model_of_format_1_still_works(label):
    assert Recognizer(STORED / "format1.onnx").run(blob_scene([doing(label)], 3, seed=77)).activity == label


def test_a_stored_model_of_format_2_gives_the_same_scores_for_the_same_points():
    model = load_model(STORED / "format2.onnx")
    features = describe(model.settings.features, *fixed_points(10), 0.0, 2.0)
    assert features == pytest.approx(np.load(STORED / "format2_heights.npy"), abs=1e-3)
    scores, _ = model.run(features[None], model.initial_state())
    assert scores[0] == pytest.approx(np.load(STORED / "format2_scores.npy"), abs=1e-2)
    assert len(Recognizer(model).run(blob_scene([doing("down")], 3)).people) == 1


@pytest.mark.parametrize("kind", ["statistics", "points"])
def test_features_are_those_that_stored_models_learned(kind):
    rows = describe(kind, *fixed_points(7), 0.0, 2.0)
    assert rows == pytest.approx(np.load(STORED / f"format1_{kind}.npy"), abs=1e-4)


def relabelled(model, labels):
    settings = model.settings.model_copy(update={"labels": labels})
    graph = onnx.load_from_string(model.content)
    entries = {entry.key: entry.value for entry in graph.metadata_props}
    del entries[DIGEST_KEY]
    onnx.helper.set_model_props(graph, entries | {SETTINGS_KEY: settings.model_dump_json()})
    seal = onnx.ModelProto()
    onnx.helper.set_model_props(seal, {DIGEST_KEY: "0" * DIGEST_LENGTH})
    body = (graph.SerializeToString() + seal.SerializeToString())[:-DIGEST_LENGTH]
    return Model(body + digest(body))


def test_a_stored_model_with_two_spellings_of_a_label_has_one_label_with_both_their_chances():
    plain = load_model()
    spelt = {"sit_down": "Sit-Down", "other": "Fall"}
    model = relabelled(plain, tuple(spelt.get(label, label) for label in plain.labels))
    assert model.labels == tuple(label for label in plain.labels if label != "other")
    features = np.random.default_rng(0).normal(0, 0.3, (1, 20, plain.width)).astype(np.float32)
    before, after = (np.exp(one.run(features, one.initial_state())[0][0, :, :-1]) for one in (plain, model))
    before[:, plain.labels.index("fall")] += before[:, plain.labels.index("other")]
    assert after == pytest.approx(np.delete(before, plain.labels.index("other"), axis=1), rel=1e-4)


def test_a_model_chooses_how_many_points_a_step_it_gets():
    points = np.random.default_rng(0).normal((0, 2, 1, 0, 0, 1, 1), 0.1, (100, 7)).astype(np.float32)
    (row,) = describe("points", points, np.zeros(100), 0.0, 0.0, points_per_step=64)
    assert row[POINTS_FROM:].reshape(-1, POINT_WIDTH)[:, -1].tolist() == [1] * 64

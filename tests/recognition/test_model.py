import hashlib
from pathlib import Path

import numpy as np
import onnx
import pytest
from blobs import blob_scene, doing

from mmhar import InputError, Recognizer
from mmhar.recognition.features.describer import describe
from mmhar.recognition.model import DIGEST_LENGTH, Model, digest, load_model

STORED = Path(__file__).parent / "stored"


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
    body = load_model().content[:-DIGEST_LENGTH].replace(b'"format_version":1', b'"format_version":2')
    with pytest.raises(InputError, match="newer mmhar"):
        Model(body + digest(body))


@pytest.mark.parametrize("label", ["up", "down"])
def test_a_stored_model_of_format_1_still_works(label):
    assert Recognizer(STORED / "format1.onnx").run(blob_scene([doing(label)], 3, seed=77)).activity == label


@pytest.mark.parametrize("kind", ["statistics", "points"])
def test_features_are_those_that_stored_models_learned(kind):
    seeds = (hashlib.sha256(bytes([index])).digest()[:7] for index in range(200))
    points = (np.array([list(seed) for seed in seeds]) / 255 + (0, 2, 0, -0.5, 0, 0, 0)).astype(np.float32)
    times = np.arange(200) // 10 * 0.055 + 0.6 * (np.arange(200) >= 120)
    rows = describe(kind, points, times, 0.0, 2.0)
    assert rows == pytest.approx(np.load(STORED / f"format1_{kind}.npy"), abs=1e-4)

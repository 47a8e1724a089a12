"""Networks that users bring, and the check that stops those that could not run live."""

import pickle

import pytest
import torch
from blobs import blob_scene, doing, write_blob_set
from joblib import wrap_non_picklable_objects
from torch import nn

from mmhar import InputError, Recognizer
from mmhar.learning import networks
from mmhar.learning.network import Network
from mmhar.learning.training.preflight import check_architecture

OWN_FILE = """
from torch import nn
from mmhar.learning.networks._points import OverPoints

class Mine(OverPoints):
    points_per_step = 7

    def __init__(self, outputs):
        super().__init__(outputs, described=8)
        self.each = nn.Linear(4, 8)

    def describe(self, points):
        assert points.shape[1:] == (7, 5)
        return (self.each(points[..., :4]) * points[..., 4:]).mean(1)
"""


def network_that(encodes, make_layer=nn.Identity):
    class Trial(Network):
        def __init__(self, outputs):
            super().__init__(outputs)
            self.embed, self.layer, self.head = nn.Linear(self.width, 8), make_layer(), nn.Linear(8, outputs)

        def encode(self, features, state):
            return encodes(self.layer, self.embed(features), state)

    return Trial


def transformer(batch_first=True):
    return nn.TransformerEncoderLayer(8, 2, 16, batch_first=batch_first)


def masked(layer, steps, state):
    return layer(steps, nn.Transformer.generate_square_subsequent_mask(steps.shape[1])), state


def looped(_, steps, state):
    return torch.stack([steps[:, at] for at in range(steps.shape[1])], dim=1), state


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (network_that(lambda layer, steps, state: (layer(steps), state), transformer), "not causal"),
        (network_that(masked, transformer), "a step at a time"),
        (network_that(lambda _, steps, state: (steps - steps.mean(0), state)), "mixes people"),
        (network_that(lambda _, steps, state: (steps.mean(1), state)), "a score for every step"),
        (network_that(lambda _, steps, state: (steps, state[0])), "state_shape"),
        (network_that(lambda _, steps, state: (steps[..., :3], state)), "fails on features"),
        (network_that(lambda _, steps, state: (steps + torch.rand_like(steps), state)), "random"),
        (network_that(lambda _, steps, state: (torch.fft.fft(steps).real, state)), "does not export"),
        (network_that(looped), "ONNX"),
    ],
)
def test_a_network_that_could_not_run_live_is_refused(network, cause):
    with pytest.raises(InputError, match=f"Trial: .*{cause}"):
        check_architecture(network)


def test_a_network_needs_no_state():
    assert check_architecture(network_that(lambda _, steps, state: (steps.relu(), state)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", networks.names())
def test_our_own_pass_and_export_without_an_unknown_warning(name):
    assert check_architecture(type("Unchecked", (networks.architecture(name),), {})) == (name != "forest")


def test_a_file_becomes_a_model_that_runs_without_it(mmhar_cli, tmp_path):
    data = write_blob_set(tmp_path / "set", subjects=(), takes=2)
    (tmp_path / "mine.py").write_text(OWN_FILE)
    assert mmhar_cli("train", data, "--arch", "mine.py", "-o", "a.onnx", "--updates", 30)[0] == 0
    tune = ("train", data, "--from", "a.onnx", "-o", "b.onnx", "--updates", 10)
    status, _, error = mmhar_cli(*tune)
    assert (status, "trained with mine.py; give that as --arch" in error) == (2, True)
    assert mmhar_cli(*tune, "--arch", "mine.py")[0] == 0
    (tmp_path / "mine.py").unlink()
    recognizer = Recognizer(tmp_path / "b.onnx")
    assert recognizer.model.settings.points_per_step == 7
    assert recognizer.run(blob_scene([doing("down")], 3, seed=9)).activity == "down"


def test_workers_are_sent_a_files_class_and_not_its_path(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_FILE)
    sent = pickle.dumps(wrap_non_picklable_objects([networks.architecture(tmp_path / "mine.py")], False))
    assert b"points_per_step" in sent
    assert networks.name_of(pickle.loads(sent)[0]) == "mine.py"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x = 1", "defines 0 subclasses"),
        ("x = 1\n1 / 0", "line 2: ZeroDivisionError"),
        ("def", "SyntaxError"),
        (OWN_FILE + "class Other(Mine): pass", "defines 2 subclasses"),
    ],
    ids=range(4),
)
def test_a_bad_file_is_named(tmp_path, text, cause):
    (tmp_path / "mine.py").write_text(text)
    with pytest.raises(InputError, match=f"mine.py: .*{cause}"):
        networks.architecture(tmp_path / "mine.py")

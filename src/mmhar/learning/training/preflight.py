"""Checking in seconds that a network will run live, before hours are spent on training it."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

import numpy as np
import torch

from mmhar.errors import InputError
from mmhar.learning.network import Network
from mmhar.learning.networks import name_of
from mmhar.learning.training.storage import to_model
from mmhar.recognition.model import ModelSettings
from mmhar.recording import Array

_PEOPLE, _STEPS = 3, 14  # Neither is the size that export traces, so a size fixed in the graph shows.
_OUTPUTS = 4
_TOLERANCE = 2e-3  # Of the scores' range. Rounding stays far below it.
_CHECKED: WeakKeyDictionary[type[Network], bool] = WeakKeyDictionary()


def check_architecture(architecture: type[Network]) -> bool:
    """Refuse a class that cannot run live. False if that is still open, as it runs only once fitted."""
    if architecture not in _CHECKED:
        _CHECKED[architecture] = _check_untrained(architecture)
    return _CHECKED[architecture]


def _check_untrained(architecture: type[Network]) -> bool:
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        with _blamed(architecture, "cannot be built from the number of outputs"):
            network = architecture(_OUTPUTS).eval()
        for weights in network.parameters():  # A layer that starts at zero would hide what it does.
            weights.add_(torch.randn_like(weights), alpha=0.03)
        if architecture.fit is not Network.fit:
            try:
                _run(network, _features(network, 0))
            except Exception:
                return False
        check_network(network)
    return True


def check_network(network: Network) -> None:
    """Refuse a network unless it is causal, keeps people apart, keeps its past in its state, and exports."""
    architecture = type(network)
    with _blamed(architecture, f"fails on features of the shape (people, steps, {network.width})"):
        features, others = _features(network, 0), _features(network, 1)
        whole, state = _run(network, features)
    expected = (_PEOPLE, _STEPS, whole.shape[-1]), (_PEOPLE, *network.state_shape)

    def require(holds: bool, fault: str) -> None:
        if not holds:
            raise InputError(f"--arch {name_of(architecture)}: {fault}")

    def same(found: Array, wanted: Array) -> bool:
        return found.shape == wanted.shape and bool(np.abs(found - wanted).max() <= _TOLERANCE * scale)

    require(
        (whole.shape, state.shape) == expected,
        f"must give a score for every step, and a state of (people, *state_shape): {expected[0]} and "
        f"{expected[1]} here, not {whole.shape} and {state.shape}",
    )
    require(bool(np.isfinite(whole).all()), "gives scores that are NaN or infinite")
    scale = float(np.ptp(whole[..., :-1])) + 1e-3
    require(same(_run(network, features)[0], whole), "gives random scores even after eval()")
    half = _STEPS // 2
    other_future = np.concatenate([features[:, :half], others[:, half:]], axis=1)
    require(
        same(_run(network, other_future)[0][:, :half], whole[:, :half]),
        "is not causal: a step's scores depend on later steps, which a live sensor has not sent yet. "
        "Mask the future, or score the method as a learner, which need not be causal",
    )
    require(
        same(_run(network, np.concatenate([features[:1], others[1:]]))[0][:1], whole[:1]),
        "mixes people: one person's scores depend on the others in the batch. Is batch_first missing?",
    )
    with _blamed(architecture, "fails on one person and one step, as a live sensor gives them"):
        stepped, carried = [], None
        for step in np.split(features[:1], _STEPS, axis=1):
            scores, carried = _run(network, step, carried)
            stepped.append(scores)
    require(
        same(np.concatenate(stepped, axis=1), whole[:1]),
        "gives other scores a step at a time, as a live sensor sends them, than for all steps at once. "
        "Keep all that it needs of earlier steps in the state",
    )
    with _blamed(architecture, "has a setting out of range"):
        labels = tuple(map(str, range(whole.shape[-1] - 1)))
        settings = ModelSettings(architecture="", labels=labels, channels=(), **network.input_settings())
    with _blamed(architecture, "does not export to ONNX for any number of people and steps"):
        model = to_model(network, settings)
        at_once = model.run(features, model.initial_state().repeat(_PEOPLE, axis=0))[0]
        first, carried = model.run(features[:1, :1].copy(), model.initial_state())
        rest = model.run(features[:1, 1:].copy(), carried)[0]
    require(
        same(at_once, whole) and same(np.concatenate([first, rest], axis=1), whole[:1]),
        "gives other scores once exported to ONNX. Export fixes every Python loop and `if` as it ran once",
    )


def _features(network: Network, seed: int) -> Array:
    return np.random.default_rng(seed).uniform(0.05, 1, (_PEOPLE, _STEPS, network.width)).astype(np.float32)


def _run(network: Network, features: Array, state: Array | None = None) -> tuple[Array, Array]:
    if state is None:
        state = np.zeros((len(features), *network.state_shape), np.float32)
    with torch.no_grad():
        scores, next_state = network(torch.tensor(features), torch.tensor(state))
    return scores.numpy(), next_state.numpy()


@contextmanager
def _blamed(architecture: type[Network], fault: str) -> Iterator[None]:
    """The user's code and the exporter may raise anything; the start of it goes into the message."""
    try:
        yield
    except Exception as error:
        cause = textwrap.shorten(str(error), 300)
        raise InputError(
            f"--arch {name_of(architecture)}: {fault} ({type(error).__name__}: {cause})"
        ) from error

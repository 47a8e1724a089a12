"""Between a network and a model file."""

import base64
import io

import numpy as np
import onnx
import torch

from mmhar.errors import InputError
from mmhar.learning.network import Network
from mmhar.recognition.model import (
    DIGEST_KEY,
    DIGEST_LENGTH,
    SETTINGS_KEY,
    WEIGHTS_KEY,
    Model,
    ModelSettings,
    digest,
)


def to_model(network: Network, settings: ModelSettings) -> Model:
    """The network's graph, settings and weights, sealed with a checksum."""
    graph = network.to_onnx()
    # The graph's own weights are folded for speed, so fine-tuning needs the originals.
    weights = io.BytesIO()
    np.savez(
        weights, allow_pickle=False, **{name: array.numpy() for name, array in network.state_dict().items()}
    )
    metadata = {
        SETTINGS_KEY: settings.model_dump_json(),
        WEIGHTS_KEY: base64.b64encode(weights.getvalue()).decode(),
    }
    onnx.helper.set_model_props(graph, metadata)
    # Protocol buffers merge when laid end to end, which puts the checksum last in a valid ONNX file.
    seal = onnx.ModelProto()
    onnx.helper.set_model_props(seal, {DIGEST_KEY: "0" * DIGEST_LENGTH})
    body = (graph.SerializeToString() + seal.SerializeToString())[:-DIGEST_LENGTH]
    return Model(body + digest(body))


def inherit(network: Network, parent: Model, labels: tuple[str, ...]) -> None:
    """Load `parent`'s weights. Labels that it lacks keep their fresh output weights."""
    with np.load(io.BytesIO(base64.b64decode(parent.metadata[WEIGHTS_KEY])), allow_pickle=False) as stored:
        weights = {name: torch.from_numpy(stored[name]) for name in stored.files}
    if "head.weight" not in weights:
        raise InputError(f"{parent.name}: a {parent.settings.architecture} model cannot be fine-tuned")
    shared = [label for label in labels if label in parent.labels]
    extras = range(-parent.settings.extras, 0)  # The outputs that follow the labels' scores.
    ours, theirs = ([*map(own.index, shared), *extras] for own in (labels, parent.output_labels))
    try:
        for name in {"head.weight", "head.bias"} & weights.keys():
            grown = network.state_dict()[name].clone()
            grown[ours] = weights[name][theirs]
            weights[name] = grown
        network.load_state_dict(weights)
    except (RuntimeError, KeyError) as error:
        raise InputError(f"{parent.name}: its weights do not fit the network given as --arch") from error

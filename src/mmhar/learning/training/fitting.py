"""From examples to a model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from mmhar.errors import InputError
from mmhar.learning import networks
from mmhar.learning.data.examples import CLIP_S, Example
from mmhar.learning.data.samples import MAX_WINDOW_S
from mmhar.learning.training.batches import STEPS_IN_BATCH, Batch, Sampler
from mmhar.recognition.features.describer import STEP_S
from mmhar.recognition.model import Model, ModelSettings

if TYPE_CHECKING:
    from mmhar.learning.network import Network

# Wraps the batches and their number, to show how far training has come.
Progress = Callable[[Iterable[Batch], int], Iterable[Batch]]

_EPOCHS = 200
_FEWEST_UPDATES, _MOST_UPDATES = 200, 2500
_FINE_TUNING_PACE = 0.4


@dataclass(frozen=True)
class Recipe:
    """How to train. The defaults serve every data set."""

    architecture: "networks.Choice | None" = None  # By default the parent's, or else the default one.
    parent: Model | None = None  # The model to fine-tune.
    scene: bool = False
    window_s: float | None = None
    updates: int | None = None  # Batches to learn from; by default in proportion to the data.
    seed: int = 0
    device: str = "auto"
    radar_variety: float = 0.05  # How often an example mimics each trait of another radar.

    def __post_init__(self) -> None:
        made_with = self.parent.settings.architecture if self.parent else None
        # A model file never chooses code to run: a network of the user's own must be named again.
        if self.parent and self.architecture is None and made_with not in networks.names():
            raise InputError(f"--from {self.parent.name}: was trained with {made_with}; give that as --arch")
        object.__setattr__(self, "architecture", self.network)  # So that a file is run only once.
        if self.parent and (
            (made_with in networks.names() and self.architecture_name != made_with)
            or self.parent.settings.model_copy(update=self.network.input_settings()) != self.parent.settings
        ):
            raise InputError(f"--arch: {self.parent.name} is a {made_with} model")
        if self.parent and (self.scene or self.parent.settings.scene):
            raise InputError("--from: scene models cannot be fine-tuned, or made by fine-tuning")
        if self.updates is not None and self.updates < 10:
            raise InputError(f"--updates must be at least 10, not {self.updates}")
        if self.window_s is not None and not 0.1 <= self.window_s <= MAX_WINDOW_S:
            raise InputError(f"--window must be from 0.1 to {MAX_WINDOW_S} seconds, not {self.window_s}")
        resolve_device(self.device)

    @property
    def network(self) -> "type[Network]":
        """The class to train."""
        inherited = self.parent.settings.architecture if self.parent else networks.DEFAULT
        return networks.architecture(self.architecture or inherited)

    @property
    def architecture_name(self) -> str:
        """What models and tables call the network."""
        return networks.name_of(self.network)

    @property
    def inherited_labels(self) -> tuple[str, ...]:
        """The parent's labels that the new model keeps, whatever the data's are."""
        return self.parent.labels if self.parent and self.parent.settings.timeline else ()

    def check_network(self) -> bool:
        """Refuse a network that could not run live. False if that can only be told once it is trained."""
        from mmhar.learning.training.preflight import check_architecture

        return check_architecture(self.network)

    def describe(self) -> dict[str, Any]:
        """The settings, as they are kept with a model or its scores."""
        return {
            "arch": self.architecture_name,
            "from": self.parent and self.parent.short_name,
            "scene": self.scene,
            "window_s": self.window_s,
            "updates": self.updates,
            "seed": self.seed,
        }


def resolve_device(name: str) -> str:
    """The PyTorch device that `--device` stands for."""
    import torch

    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"--device {name}: PyTorch cannot use it here") from error
    return name


def default_updates(examples: Sequence[Example]) -> int:
    """Batches to learn from, in proportion to the data."""
    steps = sum(example.clips * len(example.people) for example in examples) * CLIP_S / STEP_S
    return min(max(round(_EPOCHS * steps / STEPS_IN_BATCH), _FEWEST_UPDATES), _MOST_UPDATES)


def fit(examples: Sequence[Example], recipe: Recipe, progress: Progress | None = None, **facts: Any) -> Model:
    """Train on weighted examples. `facts` are the fields of ModelSettings that come from the data."""
    import torch

    from mmhar.learning.training.preflight import check_network
    from mmhar.learning.training.storage import inherit, to_model

    architecture, checked = recipe.network, recipe.check_network()
    settings = ModelSettings(
        architecture=recipe.architecture_name, scene=recipe.scene, **architecture.input_settings(), **facts
    )
    updates = recipe.updates or default_updates(examples)
    batches = Sampler(examples, settings, recipe.window_s, recipe.radar_variety, recipe.seed).batches(updates)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        network = architecture(settings.outputs)
        if recipe.parent:
            inherit(network, recipe.parent, settings.labels)
        pace = _FINE_TUNING_PACE if recipe.parent else 1.0
        shown = progress(batches, updates) if progress else batches
        network.fit(shown, updates, resolve_device(recipe.device), pace)
    if not checked and recipe.architecture_name not in networks.names():
        check_network(network)
    made = {"mmhar": version("mmhar"), "parameters": network.parameter_count(), "updates": updates}
    provenance = settings.provenance | recipe.describe() | made
    return to_model(network, settings.model_copy(update={"provenance": provenance}))

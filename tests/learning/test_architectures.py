from dataclasses import replace
from functools import cache

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from mmhar.errors import InputError  # noqa: E402
from mmhar.learning import networks  # noqa: E402
from mmhar.learning.training.batches import Batch  # noqa: E402
from mmhar.learning.training.storage import inherit, to_model  # noqa: E402
from mmhar.recognition.features.describer import POINT_COUNT, POINT_WIDTH, POINTS_FROM  # noqa: E402
from mmhar.recognition.model import ModelSettings  # noqa: E402

PEOPLE, STEPS, UPDATES = 6, 20, 25
every_architecture = pytest.mark.parametrize("name", networks.names())


def toy_batch(network, seed, labels):
    """The points of a person with label n lie higher, and move faster, than those with label n - 1."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.resize(labels, PEOPLE))
    features = rng.normal(0, 0.15, (PEOPLE, STEPS + network.look_ahead_steps, network.width))
    for column in (2, 3):
        features[..., POINTS_FROM + column :: POINT_WIDTH] += 0.6 * (labels[:, None, None] - 1)
    features[..., POINTS_FROM + 4 :: POINT_WIDTH] = 1
    step_labels = np.repeat(labels[:, None], STEPS, axis=1)
    lengths, weights = np.full(PEOPLE, STEPS), np.ones(PEOPLE, np.float32)
    return Batch(features.astype(np.float32), lengths, labels, step_labels, weights, np.arange(PEOPLE), None)


@cache
def trained(name, labels=(0, 1, 2)):
    torch.manual_seed(0)
    network = networks.architecture(name)(outputs=4)
    network.fit((toy_batch(network, seed, labels) for seed in range(UPDATES)), UPDATES, "cpu", 1.0)
    settings = ModelSettings(
        architecture=name,
        labels=("low", "middle", "high"),
        channels=("x", "y", "z"),
        features=network.features,
        look_ahead_steps=network.look_ahead_steps,
    )
    return network, to_model(network, settings)


def fresh_state(model, people=PEOPLE):
    return model.initial_state().repeat(people, axis=0)


def labels_given(model, batch):
    scores = model.run(batch.features, fresh_state(model))[0]
    return (scores[..., :-1] * scores[..., -1:]).sum(1).argmax(1).tolist()


@every_architecture
def test_it_learns_what_the_points_show(name):
    network, model = trained(name)
    unseen = toy_batch(network, 100, (0, 1, 2))
    assert labels_given(model, unseen) == unseen.labels.tolist()
    assert network.parameter_count() > 100


@every_architecture
def test_the_graph_gives_what_the_network_gives(name):
    network, model = trained(name)
    features = toy_batch(network, 101, (0, 1, 2)).features
    state = model.run(features[::-1].copy(), fresh_state(model))[1]
    with torch.no_grad():
        expected = network(torch.from_numpy(features), torch.from_numpy(state))
    scores, next_state = model.run(features, state)
    np.testing.assert_allclose(scores, expected[0], rtol=1e-3, atol=1e-4)
    np.testing.assert_allclose(next_state, expected[1], rtol=1e-3, atol=1e-4)
    assert (scores[..., -1] > 0).all()


@every_architecture
@pytest.mark.parametrize("cuts", [range(1, STEPS), (3, 4, 17)])
def test_scores_do_not_depend_on_how_steps_are_cut_or_on_other_people(name, cuts):
    network, model = trained(name)
    features = toy_batch(network, 102, (0, 1, 2)).features
    state, pieces = fresh_state(model, 1), []
    for piece in np.split(features[2:3], cuts, axis=1):
        scores, state = model.run(piece, state)
        pieces.append(scores)
    whole = model.run(features, fresh_state(model))[0]
    np.testing.assert_allclose(np.concatenate(pieces, axis=1), whole[2:3], rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", ["voxel", "multiview", "pointnet"])
def test_the_order_of_points_does_not_matter(name):
    network, model = trained(name)
    features = toy_batch(network, 103, (0, 1, 2)).features
    features[..., -4 * POINT_WIDTH :] = 0  # Spare places.
    points = features[..., POINTS_FROM:].reshape(PEOPLE, -1, POINT_COUNT, POINT_WIDTH)
    turned = features.copy()
    turned[..., POINTS_FROM:] = points[:, :, ::-1].reshape(PEOPLE, -1, POINT_COUNT * POINT_WIDTH)
    first, second = (model.run(one, fresh_state(model))[0] for one in (features, turned))
    np.testing.assert_allclose(first, second, rtol=1e-3, atol=1e-4)


def test_a_point_is_shared_between_its_nearest_cells():
    from mmhar.learning.networks._points import cell_shares, rasterise

    # Half a cell farther than the centre, far above the grid, moving away; and a spare place.
    points = torch.tensor([[[0.3, 0.0, 5.0, 0.8, 1.0], [0.0] * 5]])
    doppler, occupancy = rasterise(points, cell_shares(points, 0, 3), cell_shares(points, 2, 2))[0]
    np.testing.assert_allclose(occupancy, [[0, 0], [0, 0.5], [0, 0.5]], atol=1e-6)
    np.testing.assert_allclose(doppler, 0.8 * occupancy, atol=1e-6)


def test_a_forest_of_two_labels_keeps_their_places():
    network, model = trained("forest", (0, 2))
    unseen = toy_batch(network, 104, (0, 2))
    assert labels_given(model, unseen) == unseen.labels.tolist()


def test_the_forest_leaves_out_people_whose_labels_have_no_order():
    forest = networks.architecture("forest")(outputs=4)
    alone = toy_batch(forest, 0, (0, 1, 2))
    mixed_up = replace(alone, step_labels=(alone.step_labels + 1) % 3, examples=np.arange(PEOPLE) // 2)
    forest.fit([alone, mixed_up, mixed_up, mixed_up], 4, "cpu", 1.0)
    model = to_model(forest, trained("forest")[1].settings)
    assert labels_given(model, alone) == alone.labels.tolist()


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"places": np.zeros(PEOPLE, int)}, "--scene"), ({"examples": np.arange(PEOPLE) // 2}, "unordered")],
)
def test_the_forest_refuses_what_it_cannot_learn(change, cause):
    forest = networks.architecture("forest")(outputs=4)
    with pytest.raises(InputError, match=cause):
        forest.fit([replace(toy_batch(forest, 0, (0, 1, 2)), **change)], 1, "cpu", 1.0)


def test_a_forest_cannot_be_fine_tuned():
    network, model = trained("forest")
    with pytest.raises(InputError, match="cannot be fine-tuned"):
        inherit(network, model, model.labels)

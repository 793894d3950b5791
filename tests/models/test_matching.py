import math

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ufo_jax.models import matching
from ufo_jax.models.heads import Head


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def randomised(params, seed=0):
    random = np.random.default_rng(seed)
    return jax.tree.map(lambda leaf: random.normal(0, 0.4, leaf.shape).astype("f4"), params)


def written_out_score(weights, p, q):
    """Equations 2 to 7 as the paper prints them, with W1 in one piece."""
    w1 = np.hstack([weights[f"w1_{x}"] for x in ("prototype", "query", "product", "difference")])
    joined = np.concatenate([p, q, p * q, p - q])
    r1 = np.tanh(w1 @ joined + weights["w1_bias"]) + joined
    r2 = np.tanh(weights["w2"]["weight"] @ r1 + weights["w2"]["bias"]) + r1
    r3 = np.tanh(weights["w3"]["weight"] @ r2 + weights["w3"]["bias"])
    r4 = np.tanh(weights["w4"]["weight"] @ r3 + weights["w4"]["bias"])
    return sigmoid(weights["w5"]["weight"] @ r4 + weights["w5"]["bias"])[0]


def written_out_distribution(block, prototypes, q):
    """Equations 8 to 11."""
    scores = np.array([written_out_score(block["matching"], p, q) for p in prototypes])
    w6, w7 = block["gate"]["w6"], block["gate"]["w7"]
    source, target = (sigmoid(g @ w6["kernel"] + w6["bias"]) for g in (scores[:3], scores[3:]))
    lean = sigmoid(scores @ w7["kernel"] + w7["bias"])
    odds = np.exp(lean * source + (1 - lean) * target)
    return odds / odds.sum(), lean.mean()


def test_prototypes_are_class_means_and_two_way_negatives_share_one():
    features = np.array([[1, 0], [3, 2], [5, 5], [0, 7], [2, 2], [4, 0], [8, 2]], "f4")
    membership = np.zeros((7, 6), "f4")
    membership[[0, 1, 2, 3, 4], [0, 0, 1, 2, 3]] = 1
    membership[5:, 4:] = 1
    found = matching.prototypes(*matching.class_sums(features, membership))
    assert_allclose(found, [[2, 1], [5, 5], [0, 7], [2, 2], [6, 1], [6, 1]])


def test_a_target_class_without_examples_takes_the_source_prototype():
    found = matching.prototypes(np.arange(6.0)[:, None], np.array([1, 1, 1, 1, 0, 2.0]))
    assert_allclose(found[:, 0], [0, 1, 2, 3, 1, 2.5])


def test_the_gate_on_values_worked_out_on_paper():
    source, target = np.array([[1.0, 0.5, 0.0]]), np.array([[0.5, 0.5, 0.5]])
    params = matching.Gate().init(jax.random.key(0), source, target)
    params["params"]["w7"]["bias"] = np.full(3, math.log(3))  # λ = 3/4
    mixture, lean = matching.Gate().apply(params, source, target)
    assert_allclose(lean, 0.75, rtol=1e-6)
    # sigmoid(6 − 3) = 0.952574, sigmoid(0) = 0.5, sigmoid(−3) = 0.047426
    assert_allclose(mixture[0], [0.839431, 0.5, 0.160569], atol=1e-6)


@pytest.mark.parametrize("two_way", [False, True])
def test_the_gated_head_is_equations_2_to_11(two_way):
    random = np.random.default_rng(1)
    prototypes, queries = random.normal(size=(6, 4)), random.normal(size=(3, 4))
    if two_way:
        prototypes[5] = prototypes[4]
    head = Head("gated", two_way)
    params = randomised(head.init(jax.random.key(0), 4))
    log_probs, lean, _ = head.apply(params["block"], prototypes, queries, None)
    expected = [written_out_distribution(params["block"], prototypes, q) for q in queries]
    assert_allclose(np.exp(log_probs), [row[0] for row in expected], atol=1e-6)
    assert_allclose(lean, [row[1] for row in expected], atol=1e-6)


def test_the_block_has_44_million_weights_with_large():
    shapes = jax.eval_shape(lambda: Head("gated").init(jax.random.key(0), 1024))
    assert sum(leaf.size for leaf in jax.tree.leaves(shapes)) // 10**6 == 44


def test_the_anchored_head_starts_at_the_checkpoints_own_answer():
    random = np.random.default_rng(2)
    prototypes, queries = random.normal(size=(6, 4)), random.normal(size=(5, 4))
    logits, params = random.normal(size=(5, 3)), Head("anchored").init(jax.random.key(0), 4)
    zero_shot = jax.nn.log_softmax(logits)
    still, moved = (
        Head("anchored").apply(one["block"], prototypes, queries, logits).log_probs
        for one in (params, randomised(params))
    )
    assert_allclose(still, zero_shot, atol=1e-6)
    assert np.abs(moved - zero_shot).max() > 1e-3


def test_on_mean_states_the_targets_side_starts_by_favouring_its_nearest_prototype():
    head, prototypes = Head("anchored", feature="means"), np.eye(4)[[0, 1, 2, 2, 0, 1]]
    block = head.init(jax.random.key(0), 4)["block"]
    sides = head.apply(block, prototypes, np.eye(4)[:3], np.zeros((3, 3))).sides
    assert sides[:, 1].argmax(-1).tolist() == [1, 2, 0]
    assert_allclose(sides[:, 0], 0.5)


def test_a_lone_example_meets_no_target_prototype_since_the_gap_would_name_its_label():
    sizes, own = np.array([2, 2, 2, 1, 3, 3.0]), np.array([[0, 0, 0, 1, 0, 0], [0, 0, 0, 0, 1, 1]])
    assert matching.sizes_without(sizes, own).tolist() == [[2, 2, 2, 0, 0, 0], [2, 2, 2, 1, 2, 2]]


def test_a_prototypical_network_is_undecided_halfway_between_two_classes():
    prototypes = np.array([[9.0], [9], [9], [0], [2], [2]])
    queries = np.array([[1.0], [0.0]])
    log_probs = Head("nearest", two_way=True).apply({}, prototypes, queries, None).log_probs
    assert_allclose(np.exp(log_probs[:, 0]), [0.5, sigmoid(4)], rtol=1e-6)

from collections import Counter

from ufo_jax.data.episodes import Episodes, EpisodeSizes, Pool
from ufo_jax.tasks.base import NLI_CLASSES

SOURCE = Pool([None] * 60, NLI_CLASSES * 20, [])
TWO_WAY = ["entailment", "not_entailment"]


def two_way(k):
    return Pool([None] * 2 * k, TWO_WAY * k, [[index] for index in range(2 * k)])


def test_an_episode_depends_only_on_the_seed_and_the_step():
    sizes = EpisodeSizes(2, 7, 6, 2)
    in_order = Episodes(SOURCE, two_way(10), sizes, seed=1)
    history = [in_order(step) for step in range(30)]
    assert Episodes(SOURCE, two_way(10), sizes, seed=1)(29) == history[29]
    assert Episodes(SOURCE, two_way(10), sizes, seed=2)(29) != history[29]


def test_the_source_sample_is_fixed_and_the_rest_are_the_queries():
    episodes = Episodes(SOURCE, two_way(2), EpisodeSizes(4, 8), seed=0)
    source = [[one for one in episodes(step) if one.group < 0] for step in range(6)]
    (support,) = {tuple(one.pair for one in step if one.support) for step in source}
    assert Counter(SOURCE.labels[index] for index in support) == dict.fromkeys(NLI_CLASSES, 4)
    queries = [one.pair for step in source for one in step if one.query]
    assert sorted([*queries, *support]) == list(range(60))


def test_m_target_queries_of_each_class_and_fewer_than_k():
    for k, m in [(10, 6), (3, 2), (1, 1)]:
        target = two_way(k)
        members = Episodes(SOURCE, target, EpisodeSizes(0, 0, 40, 6), seed=0)(3)
        assert sorted(one.pair for one in members if one.support) == list(range(2 * k))
        queries = Counter(target.labels[one.pair] for one in members if one.query)
        assert queries == dict.fromkeys(TWO_WAY, m)


def test_an_example_with_many_pairs_keeps_its_right_one_and_varies_the_wrong():
    target = Pool([None] * 20, ["not_entailment"] * 19 + ["entailment"], [range(20)])
    episodes = Episodes(SOURCE, target, EpisodeSizes(0, 0), seed=0)
    drawn = [{one.pair for one in episodes(step)} for step in range(40)]
    assert all(len(step) == 4 and 19 in step for step in drawn)
    assert set().union(*drawn) == set(range(20))

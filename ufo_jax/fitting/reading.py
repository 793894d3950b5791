"""Examples → the features that the fitters read. Only what the store lacks meets a network."""

from collections.abc import Callable, Sequence

import numpy as np

from ufo_jax.errors import InputError, ItemError, notices
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.fitters import MOST_PROBED_CLASSES, Labels
from ufo_jax.fitting.prototypes import TextFeatures
from ufo_jax.fitting.supervision import Example, lots_of, ranks_in_class
from ufo_jax.inference.arithmetic import unit
from ufo_jax.inference.features import Features, with_links, with_similarity
from ufo_jax.inference.model import CHUNK_ITEMS, FittedModel
from ufo_jax.inference.sentences import SentenceEncoder
from ufo_jax.inference.shortlist import Shortlist
from ufo_jax.inference.terms.similarity import SIMILARITY
from ufo_jax.progress import progress_bar
from ufo_jax.store.features import FeatureStore
from ufo_jax.store.stored_encoders import stored_embedder, stored_model
from ufo_jax.tasks import Classification, Task

# The most pairs that the NLI model reads: where nothing else learns, beside a sentence encoder,
# and where there are too many labels for a probe, so that they only weigh entailment.
MOST_PAIRS, _MOST_PAIRS_WITH_ENCODER, _MOST_PAIRS_WITHOUT_PROBE = 10_000, 1000, 480
_COST_OF_COPY = 1 / 16


def read_texts(
    task: Task,
    embedder: SentenceEncoder,
    texts: Sequence[str],
    config: FitConfig,
    store: FeatureStore,
) -> TextFeatures:
    assert isinstance(task, Classification)
    texts = [*task.hypotheses, *texts]
    reader, count = stored_embedder(embedder, store), 1 + embedder.encoder.traits.tuned
    kinds = np.empty((count, len(texts), len(reader.vectors(texts[:1])[0])), np.float32)
    with progress_bar(config.bar("reading examples", len(texts)), len(texts)) as bar:
        for first in range(0, len(texts), CHUNK_ITEMS):
            found = reader.embed(texts[first : first + CHUNK_ITEMS])
            means = np.array([[text.windows.mean(0), text.tuned.mean(0)] for text in found])
            kinds[:, first : first + len(found)] = unit(means[:, :count]).swapaxes(0, 1)
            bar.update(len(found))
    worded = np.array(task.meaningful)[:, None]
    frozen, *tuned = (TextFeatures(v[len(worded) :], v[: len(worded)] * worded) for v in kinds)
    return frozen._replace(tuned=tuned[0] if tuned else None)


def with_shortlists(
    examples: Sequence[Example], shortlist: Shortlist | None, logits: np.ndarray | None
) -> Callable[[int], Example]:
    """From an index to that example, asking about the pairs that prediction would ask about."""
    if not shortlist or logits is None:
        return examples.__getitem__
    return lambda n: examples[n].asking(shortlist.choose(logits[n]))


def pair_sample(
    base: FittedModel, examples: Sequence[Example], labels: Labels, config: FitConfig
) -> list[int]:
    """As many examples as the NLI model reads, from each class in turn."""
    if config.fast or not config.calibrates:
        return []
    costs, most = np.array([len(row.features.pairs) for row in examples]), MOST_PAIRS
    if shortlist := base.shortlist:
        costs[:] = min(shortlist.size, len(shortlist.worded))
        is_probed = labels.right.shape[1] <= MOST_PROBED_CLASSES
        most = _MOST_PAIRS_WITH_ENCODER if is_probed else _MOST_PAIRS_WITHOUT_PROBE
    memorised = np.array([row.memorised for row in examples])  # They cannot weigh anything.
    lots = lots_of(examples)
    order = np.lexsort((lots, ranks_in_class(examples, labels.fixed), memorised))
    # A user's task may train on a label that is none of its answers.
    order = order[(labels.right[order].any(1) | labels.multi_label) & (costs[order] > 0)]
    is_copy = np.r_[False, np.diff(lots[order]) == 0][: len(order)]  # It needs no pass of its own.
    spent = np.cumsum(costs[order] * np.where(is_copy, _COST_OF_COPY, 1))
    sample = order[: max(1, np.searchsorted(spent, most, "right"))]
    if not shortlist and len(sample) < len(order):
        notices.warning(
            "learning from %d of the %d examples, since a fit reads at most %d pairs",
            *(len(sample), len(order), most),
        )
    return list(sample.tolist())


def read_pairs(
    model: FittedModel, examples: Sequence[Example], config: FitConfig, store: FeatureStore
) -> list[Features]:
    """With the scores of the pairs that each asks about."""
    reader, pairs, batch = stored_model(model, store), len(examples[0].features.asked), []
    with progress_bar(config.bar("reading pairs", len(examples) * pairs), len(examples)) as bar:
        for first in range(0, len(examples), step := 1 + CHUNK_ITEMS // pairs):
            some = examples[first : first + step]
            scored = reader.score_pairs([row.features for row in some])
            for row, found in zip(some, scored, strict=True):
                if isinstance(found, InputError):
                    raise ItemError(row.place, str(found))
                batch.append(found)
            bar.update(len(some))
    task, scorer = model.task, reader.scorer
    assert scorer
    compares = SIMILARITY in task.term_names() and scorer.search and scorer.search.encoder
    return with_similarity(scorer, batch) if compares else with_links(task, scorer, batch)

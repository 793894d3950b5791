"""Answering by entailment alone: the task's scores, and the probe that the examples add."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from ufo_jax.data.episodes import Pool
from ufo_jax.data.windows import Reading, cut_pairs
from ufo_jax.errors import InputError, ItemError, notices
from ufo_jax.models.features import Standard
from ufo_jax.models.heads import Head
from ufo_jax.predictors.base import (
    Json,
    Judgement,
    Lesson,
    Models,
    Opener,
    Query,
    Remembered,
    Saved,
    Teaching,
    identify,
    source_share,
)
from ufo_jax.predictors.probe import Probe, Seen, SeenLink, supporting_pairs
from ufo_jax.runtime.scoring import Adaptation, PairScore, Scorer
from ufo_jax.runtime.sentences import unit
from ufo_jax.tasks import Entailment
from ufo_jax.tasks.base import (
    ENTAILMENT,
    NLI_CLASSES,
    NOT_ENTAILMENT,
    Claim,
    Item,
    Pair,
    Task,
    task_name,
)
from ufo_jax.tasks.relation import links_of


@dataclasses.dataclass(frozen=True, eq=False)
class EntailmentPredictor:
    """Without a probe, the task's scores are multiplied by `scale`.

    `of_claims` says that the remembered examples are claims, whose long premises are searched.
    """

    name: ClassVar[str] = "entailment"
    most_pairs: ClassVar[None] = None

    scorer: Scorer
    scale: float = 1.0
    probe: Probe | None = None
    of_claims: bool = False

    @property
    def models(self) -> Models:
        return Models(scorer=self.scorer)

    def fit(self, task: Task, lessons: Sequence[Lesson], teaching: Teaching) -> Self:
        # scipy is slow to import, and predicting needs none of it.
        from ufo_jax.predictors.probe_fitting import answers_taught, solve, within_reach

        if task.needs_examples() and teaching.train:
            notices.warning("these labels are not classes of entailment, so only the probe learns")
            teaching = teaching._replace(train=None, weigh=True)
        trained = self.trained(lessons, teaching)
        trained = dataclasses.replace(trained, of_claims=isinstance(task, Entailment))
        used = within_reach(task, lessons, teaching.seed) if teaching.weigh else []
        if not used:
            return trained

        def seen_by(predictor: EntailmentPredictor) -> list[Seen]:
            items = [lesson.item for lesson in used]
            found = zip(
                items, predictor.score_lessons(used), predictor._links(task, items), strict=True
            )
            return [_seen(task, *one) for one in found]

        probe = solve(
            seen_by(self),
            [lesson.right for lesson in used],
            seen_by(trained) if trained.scorer.adaptation else None,
            classes=_same_answers(task, used),
            multi_label=task.multi_label,
            every_class=answers_taught(used) == answers_taught(lessons),
        )
        return dataclasses.replace(trained, probe=probe)

    def trained(self, lessons: Sequence[Lesson], teaching: Teaching) -> Self:
        if teaching.train is None or not any(lesson.pairs for lesson in lessons):
            return self
        return dataclasses.replace(self, scorer=teaching.train(self.scorer, self._pool(lessons)))

    def _pool(self, lessons: Sequence[Lesson]) -> Pool:
        """A long premise trains on the window that decides it zero-shot."""
        tokens: list[np.ndarray] = []
        items = []
        for lesson in lessons:
            readings = self._read(lesson)
            if readings:
                items.append(range(len(tokens), len(tokens) + len(readings)))
            if any(len(reading.sequences) > 1 for reading in readings):
                tokens += [score.tokens for score in self.scorer.score(lesson.pairs, readings)]
            else:
                tokens += [reading.sequences[0] for reading in readings]
        return Pool(tokens, [target for lesson in lessons for target in lesson.targets], items)

    def _read(self, lesson: Lesson) -> list[Reading]:
        try:
            return self.scorer.read(lesson.pairs)
        except ItemError as error:
            raise ItemError(lesson.place, error.reason) from None

    def score_lessons(self, lessons: Sequence[Lesson]) -> list[list[PairScore]]:
        return self._score([(lesson.pairs, self._read(lesson)) for lesson in lessons])

    def score_groups(self, groups: Sequence[Sequence[Pair]]) -> list[list[PairScore] | InputError]:
        """Score several items' pairs in one pass. An item that cannot be read gives its error."""
        read, errors = [], {}
        for index, pairs in enumerate(groups):
            try:
                read.append((pairs, self.scorer.read(pairs)))
            except ItemError as error:
                errors[index] = InputError(error.reason)
        scores = iter(self._score(read))
        return [errors.get(index) or next(scores) for index in range(len(groups))]

    def _score(self, read: Sequence[tuple[Sequence[Pair], list[Reading]]]) -> list[list[PairScore]]:
        pairs = [pair for some, _ in read for pair in some]
        scores = iter(self.scorer.score(pairs, [one for _, some in read for one in some]))
        return [[next(scores) for _ in some] for some, _ in read]

    def _links(self, task: Task, items: Sequence[Item]) -> Sequence[SeenLink | None]:
        if not (links := links_of(task, items)):
            return [None] * len(items)
        pairs = [Pair(link.words, link.words) for link in links]
        readings = cut_pairs(self.scorer.runner.backbone.tokenizer, pairs, self.scorer.max_length)
        means = self.scorer.summaries([reading.sequences[0] for reading in readings]).means
        return [SeenLink(one, link.backwards) for one, link in zip(means, links, strict=True)]

    def judge(self, task: Task, queries: Sequence[Query]) -> list[Judgement | InputError]:
        if task.needs_examples() and self.probe is None:
            notices.warning("zero-shot, these labels all score alike; only a fit tells them apart")
        found = self.score_groups([query.pairs for query in queries])
        links: Sequence[SeenLink | None] = [None] * len(queries)
        if self.probe and self.probe.link:
            links = self._links(task, [query.item for query in queries])
        return [
            scores if isinstance(scores, InputError) else self._judge(task, query, scores, link)
            for query, scores, link in zip(queries, found, links, strict=True)
        ]

    def _judge(
        self, task: Task, query: Query, scores: list[PairScore], link: SeenLink | None
    ) -> Judgement:
        item, pairs = query
        judgement = functools.partial(
            Judgement, task.answers(item), asked=range(len(pairs)), pairs=pairs, scores=scores
        )
        if self.probe is None:
            return judgement(self.scale * _task_scores(task, item, scores))
        model, examples = self.probe.terms(_seen(task, item, scores, link), task.multi_label)
        share = source_share(model, examples, task.multi_label)
        return judgement(model + examples, source_share=share)

    def explain(self, judgement: Judgement) -> Json:
        """`gate` is the block's λ for the winning pair; with no block, the probe's like of it."""
        hypotheses = [
            {"hypothesis": pair.hypothesis, **_cited(score), **self._by_class(score)}
            for pair, score in zip(judgement.pairs, judgement.scores, strict=True)
        ]
        winner = _winner(judgement) if hypotheses else None
        adaptation, share = self.scorer.adaptation, judgement.source_share
        if winner and adaptation and adaptation.head.has_block:
            share = winner.lean
        return {
            "hypotheses": hypotheses,
            **(_cited(winner) if winner else {"passage": None}),
            "gate": None if share is None else {"source": share, "target": 1 - share},
        }

    def _by_class(self, score: PairScore) -> dict[str, float]:
        probabilities = np.exp(score.log_probs).tolist()
        if self.scorer.runner.backbone.two_way:
            return {ENTAILMENT: probabilities[0], NOT_ENTAILMENT: 1 - probabilities[0]}
        return dict(zip(NLI_CLASSES, probabilities, strict=True))

    def locate(self, judgement: Judgement) -> np.ndarray:
        return unit(_winner(judgement).features)

    def locate_examples(self, examples: Sequence[Remembered]) -> np.ndarray:
        pairs = [Pair(one.premise, one.hypothesis) for one in examples]
        scores = self.scorer.score(list(map(Claim.of, pairs)) if self.of_claims else pairs)
        return unit(np.array([score.features for score in scores]))

    def saved(self) -> Saved:
        scorer, adaptation = self.scorer, self.scorer.adaptation
        fields: Json = {
            "base_model": identify(scorer.runner) | {"role": scorer.runner.backbone.role},
            "max_length": scorer.max_length,
            "cut": scorer.cut,
            "search": scorer.search_encoder,
            "scale": self.scale,
            "adaptation": None,
        }
        arrays: Json = {"probe": self.probe._asdict()} if self.probe else {}
        if self.probe:
            fields["probe_answers"] = list(arrays["probe"].pop("answers"))
            if link := arrays["probe"].pop("link"):
                arrays["link"] = link._asdict()
        if adaptation:
            head, depth, params, prototypes, offset = adaptation
            fields["adaptation"] = {
                "head": dataclasses.asdict(head),
                "depth": depth,
                "offset": offset,
            }
            frozen = {"relative"} if head.kind == "classifier" else {"relative", "classifier"}
            arrays["params"] = {part: params[part] for part in params.keys() - frozen}
            arrays["prototypes"] = prototypes
        return Saved(fields, arrays)

    @classmethod
    def restore(cls, task: Task, saved: Saved, opener: Opener) -> Self:
        fields, arrays = saved
        adaptation = None
        if trained := fields["adaptation"]:
            adaptation = Adaptation(
                Head(**trained["head"]),
                trained["depth"],
                arrays["params"],
                arrays["prototypes"],
                trained["offset"],
            )
        runner = opener(fields["base_model"], fields["base_model"]["role"])
        scorer = Scorer(runner, fields["max_length"], fields["cut"], adaptation)
        scorer = dataclasses.replace(scorer, search=fields.get("search"))  # Not in formats 1 and 2
        solved = None
        if "probe" in arrays:
            link = Standard(**arrays["link"]) if "link" in arrays else None
            solved = Probe(**arrays["probe"], answers=fields["probe_answers"], link=link)
        return cls(scorer, float(fields["scale"]), solved, isinstance(task, Entailment))


def _cited(score: PairScore) -> Json:
    sought = {"sentences": list(score.sentences)} if score.sentences else {}
    return {"passage": score.passage, **sought}


def _task_scores(task: Task, item: Item, scores: Sequence[PairScore]) -> np.ndarray:
    log_probs = np.array([score.log_probs for score in scores])
    logits = np.asarray(task.scores(item, log_probs), np.float64)
    if logits.shape != (len(task.answers(item)),) or not np.isfinite(logits).all():
        raise InputError(
            f"{task_name(task)}.scores gave {logits} for {len(task.answers(item))} answers; "
            "return one finite number for each answer"
        )
    return logits


def _seen(task: Task, item: Item, scores: Sequence[PairScore], link: SeenLink | None) -> Seen:
    means = np.array([score.means for score in scores])
    support, names = supporting_pairs(task, item, len(scores)), list(map(str, task.answers(item)))
    return Seen(_task_scores(task, item, scores), means, support, names, link)


def _same_answers(task: Task, lessons: Sequence[Lesson]) -> bool:
    fixed = task.fixed_answers()
    return all(list(task.answers(lesson.item)) == fixed for lesson in lessons)


def _winner(judgement: Judgement) -> PairScore:
    best = int(judgement.logits.argmax())
    if best in judgement.asked:
        return judgement.scores[list(judgement.asked).index(best)]
    return judgement.scores[int(judgement.log_probs[:, 0].argmax())]

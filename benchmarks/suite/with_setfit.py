"""SetFit on the suite's classification tasks. Run it in the peers' environment.

Unless it is `--plain`, it has the two changes that served it best: each label's hypothesis is an
example too, and its embeddings are not scaled to unit length, which leaves its head underconfident.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset
from sentence_transformers.models import Normalize
from setfit import SetFitModel, Trainer, TrainingArguments

from benchmarks.records import Record, append_record, read_records
from benchmarks.suite.measure import score
from benchmarks.suite.problems import Problem, problems, text_of
from benchmarks.suite.table import RESULTS_DIR
from ufo_jax.evaluation.figures import expected_calibration_error
from ufo_jax.tasks import Classification

_COPIES = 2  # Of each hypothesis, as in SetFit's `get_templated_dataset`


def measure(
    problem: Problem, encoder: str, k: int, draw: int, most_steps: int, plain: bool
) -> Record:
    (items, labels), (unseen, truths) = problem.examples(k, draw), problem.rows("test")
    task = problem.task.with_labels(labels)
    assert isinstance(task, Classification)
    classes, prefix = task.answers(None), "query: " * ("e5-" in encoder)
    texts = [text_of(item) for item in items]
    targets: list[Any] = [task.resolve(None, label) for label in labels]
    if len(items[0]) == 1 and not plain:  # A template that names columns has no fixed hypotheses.
        texts += [*task.hypotheses] * _COPIES
        targets += [[one] if task.multi_label else one for one in classes] * _COPIES
    if task.multi_label:
        targets = [[int(one in target) for one in classes] for target in targets]
    else:
        targets = [classes.index(target) for target in targets]

    strategy = "one-vs-rest" if task.multi_label else None
    model = SetFitModel.from_pretrained(encoder, device="cpu", multi_target_strategy=strategy)
    if isinstance(model.model_body[-1], Normalize) and not plain:
        del model.model_body[-1]
    examples = Dataset.from_dict({"text": [prefix + text for text in texts], "label": targets})
    began = time.monotonic()
    steps = _train(model, examples, draw, most_steps)
    seconds = time.monotonic() - began

    chances = model.predict_proba([prefix + text_of(item) for item in unseen], as_numpy=True)
    truths = [task.resolve(None, truth) for truth in truths]
    if task.multi_label:
        answers = [[classes[n] for n in np.flatnonzero(row > 0.5)] for row in chances]
        confidences = np.maximum(chances, 1 - chances).prod(1)
    else:
        answers, confidences = [classes[n] for n in chances.argmax(1)], chances.max(1)
    right = [a == b for a, b in zip(answers, truths, strict=True)]
    error = expected_calibration_error(confidences, right)
    figures = {"score": score(answers, truths), "ece": error, "fit_seconds": seconds}
    run = {"task": problem.name, "model": encoder, "split": "test", "k": k, "draw": draw}
    return run | steps | {name: round(value, 2) for name, value in figures.items()}


def _train(model: SetFitModel, examples: Dataset, seed: int, most_steps: int) -> dict[str, Any]:
    """One epoch of its default sampling, or `most_steps` if that is fewer."""
    with tempfile.TemporaryDirectory() as scratch:
        arguments = TrainingArguments(scratch, seed=seed, save_strategy="no", report_to="none")
        trainer = Trainer(model=model, args=arguments, train_dataset=examples)
        most_pairs = most_steps * arguments.embedding_batch_size
        texts, labels = list(examples["text"]), list(examples["label"])
        is_cut = len(trainer.get_dataset(texts, labels, arguments, 2 * most_pairs)[0]) > most_pairs
        arguments.max_steps = most_steps if is_cut else -1
        trainer.train(args=arguments)
    return {"steps": trainer.st_trainer.state.global_step, "cut_short": is_cut}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--suite-dir", type=Path, required=True)
    add("--tasks", nargs="+")
    add("--encoder", default="intfloat/e5-base-v2")
    add("--k", type=int, default=10)
    add("--draws", type=int, default=1)
    add("--most-steps", type=int, default=60)
    add("--plain", action="store_true", help="as it comes")
    add("--results-dir", type=Path, default=RESULTS_DIR)
    options = parser.parse_args()
    system = "setfit_plain" if options.plain else "setfit"
    done = {
        (r["task"], r["model"], r["draw"])
        for r in read_records(options.results_dir, system)
        if r["k"] == options.k
    }
    for draw in range(options.draws):
        for problem in problems(options.suite_dir, options.tasks):
            is_new = (problem.name, options.encoder, draw) not in done
            if is_new and isinstance(problem.task, Classification):
                settings = options.k, draw, options.most_steps, options.plain
                record = measure(problem, options.encoder, *settings)
                append_record(options.results_dir, system, record)
                print(record, flush=True)


if __name__ == "__main__":
    main()

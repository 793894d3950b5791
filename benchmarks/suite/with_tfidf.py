"""TF-IDF with logistic regression on the suite's classification tasks, on the same rows."""

import argparse
import itertools
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.records import Record, append_record, read_records
from benchmarks.suite.measure import score
from benchmarks.suite.problems import Problem, problems, text_of
from benchmarks.suite.table import RESULTS_DIR

_INVERSE_PENALTY = 10


def measure(problem: Problem, k: int, draw: int) -> Record:
    (items, labels), (unseen, truths) = problem.examples(k, draw), problem.rows("test")
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    train, test = words.fit_transform(map(text_of, items)), words.transform(map(text_of, unseen))
    model = LogisticRegression(C=_INVERSE_PENALTY, max_iter=300)
    if problem.task.multi_label:
        sets = MultiLabelBinarizer()
        marks = OneVsRestClassifier(model).fit(train, sets.fit_transform(labels)).predict(test)
        answers = list(map(list, sets.inverse_transform(marks)))
    else:
        answers = model.fit(train, labels).predict(test).tolist()
    run = {"task": problem.name, "model": "tfidf", "split": "test", "k": k, "draw": draw}
    return run | {"score": float(np.round(score(answers, truths), 2))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite-dir", type=Path, required=True)
    parser.add_argument("--tasks", nargs="+")
    parser.add_argument("--k", type=int, nargs="+", default=[1, 5, 10, 100, 400, -1])
    options = parser.parse_args()
    done = {(run["task"], run["k"]) for run in read_records(RESULTS_DIR, "tfidf")}
    for problem, k in itertools.product(problems(options.suite_dir, options.tasks), options.k):
        if problem.settings["kind"] == "classification" and (problem.name, k) not in done:
            append_record(RESULTS_DIR, "tfidf", measure(problem, k, 0))


if __name__ == "__main__":
    main()

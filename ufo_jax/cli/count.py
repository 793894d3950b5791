"""`ufo-jax count`: each class's share of a file, corrected by a labelled sample."""

import dataclasses
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from tqdm import tqdm

from ufo_jax.cli import models, terminal
from ufo_jax.cli.output_file import check_report, replacing
from ufo_jax.errors import InputError, about, notices
from ufo_jax.evaluation import shares
from ufo_jax.files import ItemStream, open_items, read_examples
from ufo_jax.files.names import plain_name
from ufo_jax.files.nested import cell_at
from ufo_jax.files.table import listed, shown
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.labelling.sampling import FolderSample, holds_labels, sample_in
from ufo_jax.store.features import FeatureStore
from ufo_jax.store.stored_encoders import stored_embedder
from ufo_jax.tallying import Row, Tally, check_countable
from ufo_jax.task_options import Labelled, TaskOptions, lacks_labels
from ufo_jax.tasks import Entailment, Extraction, Questions, Task
from ufo_jax.tasks.base import Answer, Item

if TYPE_CHECKING:
    from ufo_jax import UFOEntail


def run(args: Namespace) -> None:
    check_report(args.report, [*models.inputs(args), args.sample], args.overwrite)
    options, rule = models.task_options(args), models.rule_of(args)
    if args.sample == "-" == args.file:
        raise InputError("FILE and --sample cannot both be standard input; name a file")
    folder = next(filter(holds_labels, [args.sample or args.model]), None)
    of_file, of_sample = _options_for_both(options, None if folder else args.sample)
    with open_items(args.file, labelled=False, **of_file.reading()) as stream:
        task = options.saved or options.zero_shot_task(stream.kind)
        if isinstance(task, Extraction) or not lacks_labels(task):
            _countable(task)
        if args.by is not None and args.by not in stream.header:
            raise InputError(
                f"{options.file_name} has no column {shown(args.by)}; give --by one of "
                f"{listed(stream.header)}"
            )
        labelled = None
        if of_sample:
            task, labelled = _read_sample(of_sample, task, rule)
        elif not options.saved:
            task = models.zero_shot_task(args, options, stream.kind)
        rule.check(task)
        rows: Iterable[Row] = _rows(stream, args.by)
        several, own_samples = isinstance(task, Questions), {}
        if folder:  # Which of its labels are a random sample depends on all of the rows.
            own_samples = _folder_samples(args, folder, rows := list(rows), task, rule)
        elif several:
            rows = list(rows)
        model = models.open_model(args, None if options.saved else task)
        counts = {}
        for name, (fitted, own_rule) in _models(model).items():
            own = own_samples.get(name)
            tally, drawn = Tally(fitted, own_rule, own.held_out if own else ()), None
            bar = tqdm(rows, desc="counting", unit=" rows", disable=None, leave=False)
            with about(name), bar:
                if folder and own:
                    drawn = tally.answer_sample(folder, own.items, own.truths, own.numbers)
                if of_sample and labelled and (answered := _answering(labelled, name)):
                    drawn = tally.answer_sample(of_sample.file_name, *zip(*answered, strict=True))
                grouped = args.by is not None
                counts[name] = tally.count(options.file_name, bar, drawn, grouped=grouped)
    most = max(own["n"] for own in counts.values())
    _show(args, options, {"n": most, "questions": counts} if several else counts[""])


def _countable(task: Task) -> dict[str, Task]:
    """By their questions' names. Those that ask for spans are left out, if there are others."""
    each = dict(task.questions) if isinstance(task, Questions) else {"": task}
    each = {name: own for name, own in each.items() if not isinstance(own, Extraction)} or each
    for own in each.values():
        check_countable(own)
    return each


def _models(model: "UFOEntail") -> dict[str, tuple[FittedModel, DecisionRule]]:
    """Those of the countable questions. They share a store, so that a text is encoded once."""
    if not isinstance(model.task_, Questions):
        return {"": (model._model, model._rule)}
    store, parts, found = FeatureStore(), model.questions_, {}
    for name in _countable(model.task_):
        own = parts[name]._model
        embedder = own.embedder and stored_embedder(own.embedder, store)
        found[name] = dataclasses.replace(own, embedder=embedder), parts[name]._rule
    return found


def _answering(labelled: Labelled, question: str) -> list[tuple[Item, Answer, int]]:
    """The item, the label and the number of each row that answers the question."""
    examples = labelled.examples
    truths: Sequence[Answer] = labelled.truths
    rows = zip(examples.items, truths, examples.row_numbers, strict=True)
    if not question:
        return list(rows)
    return [(item, own[question], number) for item, own, number in rows if question in own]


def _show(args: Namespace, options: TaskOptions, figures: Json) -> None:
    title = f"{args.model} on {options.file_name}"
    if args.report is not None:
        with replacing("--report", args.report, args.overwrite) as page:
            page.write(shares.render_report(figures, title, args.by))
        notices.info("Wrote the report to %s", args.report)
    if args.json:
        terminal.show_json(figures)
        return
    terminal.show(f"{title}: {shares.row_count(figures)}. Shares are in percent.")
    for heading, own in shares.sections(figures, args.by):
        terminal.show("", *([f"{heading}: {shares.row_count(own)}"] if heading else ()))
        terminal.show(*terminal.aligned(shares.table(own)))


def _options_for_both(
    options: TaskOptions, sample: str | None
) -> tuple[TaskOptions, TaskOptions | None]:
    """--column label is for the sample. The others are for FILE, and for a sample that has them."""
    columns = options.columns
    questions = options.by_question() if options.has_questions else ["label"]
    answers = [role for role in columns if plain_name(role) in map(plain_name, questions)]
    label = [(role, columns.pop(role)) for role in answers]
    of_file = dataclasses.replace(options, column=list(columns.items()))
    if sample is None:
        if label:
            raise InputError(
                f"--column {answers[0]} names a column of --sample; give that, or leave it out"
            )
        return of_file, None
    remembered = {**(options.saved_columns or {}), **columns}
    return of_file, dataclasses.replace(
        options, file=sample, column=label, saved_columns=remembered
    )


def _read_sample(options: TaskOptions, task: Task, rule: DecisionRule) -> tuple[Task, Labelled]:
    """A base model takes the sample's labels, unless flags give them."""
    takes_labels = not options.saved and (lacks_labels(task) or isinstance(task, Entailment))
    if takes_labels and options.has_questions:
        labelled = options.read_labelled()
        return labelled.task, labelled
    if not takes_labels:
        read = rule.answering(task)
        if isinstance(read, Questions):  # A fault among the spans must not stop the count.
            read = Questions(_countable(read))
        return task, dataclasses.replace(options, saved=read).read_labelled()
    options = dataclasses.replace(options, task=task.kind)
    examples = read_examples(options.file, **options.reading())
    task = options.learnt_task(examples)
    return task, options.with_task(examples, task)


def _folder_samples(
    args: Namespace, folder: str, rows: Sequence[Row], task: Task, rule: DecisionRule
) -> dict[str, FolderSample]:
    """By question. Where one cannot serve and --sample did not ask for it, the counts are raw."""
    rules, samples = rule.by_question(task) if isinstance(task, Questions) else {"": rule}, {}
    for name, question in _countable(task).items():
        try:
            with about(name):
                found = sample_in(folder, rows, question, args.model, name)
                if found.held_out and (rules[name].shares or rules[name].other is not None):
                    raise InputError(
                        f"the sample in {folder} was scored without --share and --other"
                    )
            samples[name] = found
        except InputError as error:
            if args.sample:
                raise
            notices.warning("%s", error)
    return samples


def _rows(stream: ItemStream, by: str | None) -> Iterator[Row]:
    for row in stream:
        item = InputError(row.problem) if row.problem else row.item
        yield Row(row.number, item, None if by is None else cell_at(row.cells, by))

"""`ufo-jax count`: each class's share of a file, corrected by a labelled sample."""

import dataclasses
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence

from tqdm import tqdm

from ufo_jax.cli import models, terminal
from ufo_jax.cli.output_file import check_report, replacing
from ufo_jax.errors import InputError, notices
from ufo_jax.evaluation import shares
from ufo_jax.files import ItemStream, open_items, read_examples
from ufo_jax.files.nested import cell_at
from ufo_jax.files.table import listed, shown
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.labelling.sampling import FolderSample, holds_labels, sample_in
from ufo_jax.tallying import Row, Tally, check_countable
from ufo_jax.task_options import Labelled, TaskOptions, lacks_labels
from ufo_jax.tasks import Entailment, Extraction, Task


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
            check_countable(task)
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
        own = None
        if folder:  # Which of its labels are a random sample depends on all of the rows.
            own = _folder_sample(args, folder, rows := list(rows), task, rule)
        model = models.open_model(args, None if options.saved else task)
        tally, drawn = Tally(model._model, model._rule, own.held_out if own else ()), None
        if folder and own:
            drawn = tally.answer_sample(folder, own.items, own.truths, own.numbers)
        if of_sample and labelled:
            examples, _, truths = labelled
            name, numbers = of_sample.file_name, examples.row_numbers
            drawn = tally.answer_sample(name, examples.items, truths, numbers)
        with tqdm(rows, desc="counting", unit=" rows", disable=None, leave=False) as bar:
            figures = tally.count(options.file_name, bar, drawn, grouped=args.by is not None)

    title = f"{args.model} on {options.file_name}"
    if args.report is not None:
        with replacing("--report", args.report, args.overwrite) as page:
            page.write(shares.render_report(figures, title, args.by))
        notices.info("Wrote the report to %s", args.report)
    if args.json:
        terminal.show_json(figures)
        return
    terminal.show(f"{title}: {shares.row_count(figures)}. Shares are in percent.", "")
    terminal.show(*terminal.aligned(shares.table(figures)))
    for group, own in figures.get("groups", {}).items():
        terminal.show("", f"{shares.group_title(args.by, group)}: {shares.row_count(own)}")
        terminal.show(*terminal.aligned(shares.table(own)))


def _options_for_both(
    options: TaskOptions, sample: str | None
) -> tuple[TaskOptions, TaskOptions | None]:
    """--column label is for the sample. The others are for FILE, and for a sample that has them."""
    columns = options.columns
    label = [(role, columns.pop(role)) for role in list(columns) if role.lower() == "label"]
    of_file = dataclasses.replace(options, column=list(columns.items()))
    if sample is None:
        if label:
            raise InputError(
                "--column label names a column of --sample; give that, or leave it out"
            )
        return of_file, None
    remembered = {**(options.saved_columns or {}), **columns}
    return of_file, dataclasses.replace(
        options, file=sample, column=label, saved_columns=remembered
    )


def _read_sample(options: TaskOptions, task: Task, rule: DecisionRule) -> tuple[Task, Labelled]:
    """A base model takes the sample's labels, unless flags give them."""
    takes_labels = not options.saved and (lacks_labels(task) or isinstance(task, Entailment))
    if not takes_labels:
        return task, dataclasses.replace(options, saved=rule.answering(task)).read_labelled()
    options = dataclasses.replace(options, task=task.kind)
    examples = read_examples(options.file, **options.reading())
    task = options.learnt_task(examples)
    return task, options.with_task(examples, task)


def _folder_sample(
    args: Namespace, folder: str, rows: Sequence[Row], task: Task, rule: DecisionRule
) -> FolderSample | None:
    """If it cannot serve and --sample did not ask for it, the counts are raw."""
    try:
        found = sample_in(folder, rows, task, args.model)
        if found.held_out and (rule.shares or rule.other is not None):
            raise InputError(f"the sample in {folder} was scored without --share and --other")
    except InputError as error:
        if args.sample:
            raise
        notices.warning("%s", error)
        return None
    return found


def _rows(stream: ItemStream, by: str | None) -> Iterator[Row]:
    for row in stream:
        item = InputError(row.problem) if row.problem else row.item
        yield Row(row.number, item, None if by is None else cell_at(row.cells, by))

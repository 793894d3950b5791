"""`ufo-jax suggest`: the rows that are most worth labelling, ready to fill in."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path

from ufo_jax.cli import models, terminal
from ufo_jax.cli.output_file import replacing
from ufo_jax.cli.predict import output_path
from ufo_jax.errors import notice_row, notices
from ufo_jax.evaluation.spreadsheet import DELIMITERS, Spreadsheet
from ufo_jax.files import ItemRow, open_items
from ufo_jax.store.folder import save_features
from ufo_jax.tasks import Questions


def run(args: Namespace) -> None:
    out, options = output_path(args), models.task_options(args)
    with open_items(args.file, labelled=False, **options.reading()) as stream:
        task = options.saved or options.zero_shot_task(stream.kind)
        models.refuse_idle_in_suggest(args, task)
        rows = list(stream)
    for row in rows:
        if row.problem:
            notice_row(options.file_name, row.number, row.problem)
    rows = [row for row in rows if not row.problem]
    model = models.open_model(args, None if options.saved else task)
    chosen = [rows[index] for index in model.suggest([row.item for row in rows], args.n)]
    if (origin := model._origin) and model._whole.examples and not origin.is_export:
        # So that `add` and the next `suggest` need not read these texts again
        save_features(origin.folder, origin.content, model._features.to_bytes())
    if out is not None:
        roles = {**(options.saved_columns or {}), **options.columns}
        named = roles.get("fields", roles.get(task.answer_field, task.answer_field)).split(",")
        marks = [name for name in stream.header if name in (task.fixed_answers() or ())]
        labels = stream.columns.get("label") or (marks if task.multi_label and marks else named)
        if task.kind == "fields" and "fields" not in roles:
            labels = list(map(str, task.fixed_answers() or labels))
        read = [name for names in stream.columns.values() for name in names]
        left_out = {*stream.answer_columns} - {*read}  # They would be read in place of the labels.
        # An untouched row must differ from one that holds nothing, and that column says which.
        labels = [*labels, "spans"] if task.kind == "extraction" else labels
        if isinstance(task, Questions):
            labels = [own for name in task.questions for own in roles.get(name, name).split(",")]
        _write(out, args.overwrite, chosen, stream.header, labels, left_out)
        command = "add" if options.saved else "fit"
        notices.info("Wrote %d rows to %s; label them for `ufo-jax %s`", len(chosen), out, command)
    for row in chosen:
        fields = row.item if isinstance(row.item, Mapping) else {"text": row.item}
        terminal.show_json({"row": row.number, "item": fields})


def _write(
    out: str,
    overwrite: bool,
    rows: Sequence[ItemRow],
    header: list[str],
    labels: Sequence[str],
    left_out: set[str],
) -> None:
    names = dict.fromkeys([*header, *(name for row in rows for name in row.cells), *labels])
    header = [name for name in names if name in labels or name not in left_out]
    records = [
        {name: "" if name in labels else row.cells.get(name) for name in header} for row in rows
    ]
    with replacing("--out", out, overwrite) as file:
        if delimiter := DELIMITERS.get(Path(out).suffix.lower()):
            sheet = Spreadsheet(file, delimiter, header, ())
            for record in records:
                sheet.add(record, {})
        else:
            file.writelines(terminal.json_text(record) + "\n" for record in records)

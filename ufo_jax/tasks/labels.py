"""Users' labels: which are missing, which are the same, and which a task knows."""

import re
import reprlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Generic, TypeGuard, TypeVar

from ufo_jax.errors import InputError, ItemError, notices
from ufo_jax.tasks.items import as_text, is_absent, is_list, plain

Label = str | int | float | bool

_Known = TypeVar("_Known")

MAX_LABELS = 10_000
_TYPO_LENGTHS = range(4, 61)
_LISTED = 8
_MINUS_ONE = re.compile(r"\s*[-−–]1([.,]0+)?\s*")
_SIGNED = re.compile(r"[-−–+][0-9]*[.,]?[0-9]+")


def is_missing(label: object) -> bool:
    """Whether `label` marks an unlabelled row: None, NaN, "", "-" or, unless on a scale, -1."""
    label = plain(label)
    return (
        is_absent(label) or is_minus_one(label) or (isinstance(label, str) and label.strip() == "-")
    )


def is_minus_one(label: object) -> bool:
    return isinstance(label := plain(label), Label) and bool(_MINUS_ONE.fullmatch(str(label)))


def minus_one_is_label(
    labels: Collection[object], known: Sequence[Label] | None, ordinal: bool
) -> bool:
    """Whether `labels` hold -1 as a point on a signed scale, and not as the mark of no label.

    `known` are the task's labels, if it has any yet.
    """
    if not any(map(is_minus_one, labels)):
        return False
    known = known or ()
    others = {label_key(label) for label in (*labels, *known) if not is_missing(label)}
    if any(map(is_minus_one, known)) or any(map(_SIGNED.fullmatch, others)):
        return True
    if known or not others or not {label.removesuffix(".0") for label in others} <= {"0", "1"}:
        return False
    if ordinal:
        return True
    raise InputError(
        f"the label -1 marks an unlabelled row, but beside {listing(sorted(others))} it may be a "
        "class; declare the classes, with -1 or without it, by labels=[...] (--label), or make "
        "them a scale with ordinal=True (--ordinal)"
    )


def is_label_set(label: object) -> TypeGuard[Collection[object]]:
    return is_list(label) or isinstance(label, set | frozenset)


def single_label(label: object) -> Label:
    """`label` as a value that JSON keeps."""
    label = plain(label)
    if is_label_set(label):
        raise InputError(
            f"{reprlib.repr(label)} holds several labels; give one, "
            "or classify with multi_label=True (--multi-label)"
        )
    if is_absent(label):
        raise InputError("the label is empty; fill it in or leave the row out")
    if not isinstance(label, Label):
        raise InputError(f"the label {reprlib.repr(label)} cannot be used; give text or a number")
    return label


def label_key(label: object) -> str:
    """What is left of a label without its type, its letter case and stray spaces."""
    return " ".join(as_text(label).split()).casefold()


def key_of_texts(texts: Iterable[str]) -> str:
    """Letter case, spacing and a leading apostrophe do not make a text new."""
    return "\0".join(label_key(text.lstrip("'")) for text in texts)


def listing(labels: Iterable[object]) -> str:
    """The first few labels, for a message."""
    labels = list(labels)
    shown = ", ".join(repr(label)[:80] for label in labels[:_LISTED])
    return shown if len(labels) <= _LISTED else f"{shown} and {len(labels) - _LISTED} more"


class LabelIndex(Generic[_Known]):
    """Finds a label's position: as written, or else by `label_key` where that is unambiguous."""

    def __init__(self, labels: Sequence[_Known]) -> None:
        self.labels = labels
        self._exact: dict[str, int] = {}
        self._loose: dict[str, list[int]] = defaultdict(list)
        for position, label in enumerate(labels):
            if self._exact.setdefault(as_text(label), position) == position:
                self._loose[label_key(label)].append(position)

    def find(self, label: object) -> int | None:
        text = as_text(single_label(label))
        if text in self._exact:
            return self._exact[text]
        near = self._loose.get(label_key(text), [])
        return near[0] if len(near) == 1 else None

    def position(self, label: object) -> int:
        position = self.find(label)
        if position is None:
            raise InputError(
                f"the label {reprlib.repr(plain(label))} is not one of {listing(self.labels)}; "
                "use one of those, or add it to the task's labels"
            )
        return position


def declared_labels(labels: object) -> tuple[Label, ...] | None:
    """A task's `labels` setting, checked."""
    if labels is None:
        return None
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        raise InputError(f"labels is {labels!r}; give a list, such as ['billing', 'shipping']")
    checked = [single_label(label) for label in labels]
    if len(checked) > MAX_LABELS:
        raise InputError(
            f"there are {len(checked):,} labels and the limit is {MAX_LABELS:,}; "
            "check that the label column is the right one"
        )
    repeated = [text for text, count in Counter(map(as_text, checked)).items() if count > 1]
    if repeated or len(set(checked)) < len(checked):
        raise InputError(f"the labels repeat: {listing(repeated or checked)}; give each once")
    # A set's order changes from one process to the next.
    return sorted_labels(checked) if isinstance(labels, set | frozenset) else tuple(checked)


def sorted_labels(labels: Iterable[Label]) -> tuple[Label, ...]:
    return tuple(sorted(labels, key=lambda label: (isinstance(label, str), label)))


def labels_seen(
    labels: Iterable[object],
    *,
    multi_label: bool = False,
    known: Sequence[Label] | None = None,
    ordinal: bool = False,
) -> list[tuple[int, Label]]:
    """Every label that is not missing, with the index of its example."""
    labels = list(labels)
    signed = not multi_label and minus_one_is_label(labels, known, ordinal)
    seen = []
    for index, entry in enumerate(labels):
        try:
            members = entry if multi_label and is_label_set(entry) else [entry]
            kept = (
                label
                for label in members
                if not is_missing(label) or (signed and is_minus_one(label))
            )
            seen += [(index, single_label(label)) for label in kept]
        except InputError as error:
            raise ItemError(index, str(error)) from None
    return seen


def learn_labels(
    declared: Sequence[Label] | None, seen: Sequence[tuple[int, Label]]
) -> tuple[Label, ...]:
    """The declared labels, which must cover those seen; without any, those seen, sorted.

    Labels that differ only in case or stray spaces are one, in its declared or else its commonest
    spelling. A notice says so, and another names likely typos, which stay labels of their own.
    """
    labels = declared
    if labels is None:
        labels = sorted_labels(_commonest_spellings(label for _, label in seen))
    known = LabelIndex(labels)
    counts: Counter[Label] = Counter()
    respelt = {}
    for index, label in seen:
        try:
            own = labels[known.position(label)]
        except InputError as error:
            raise ItemError(index, str(error)) from None
        counts[own] += 1
        if as_text(own) != as_text(label):
            respelt[label] = f"{label!r} as {own!r}"
    if respelt:
        readings = ", ".join(list(respelt.values())[:_LISTED])
        more = f" and {len(respelt) - _LISTED} more" if len(respelt) > _LISTED else ""
        notices.warning("labels differ only in case or spaces: read %s%s", readings, more)
    for typo in _likely_typos(counts)[:_LISTED] if declared is None else ():
        notices.warning("the label %r may be a typo for %r; it stays a label of its own", *typo)
    return tuple(labels)


def too_few_labels(labels: Sequence[Label]) -> InputError:
    found = f"the only label is {labels[0]!r}" if labels else "there are no labels"
    return InputError(
        f"{found}, and at least two are needed; add examples of another, "
        "or declare them all with labels=[...] (--label)"
    )


def checked_descriptions(descriptions: object) -> dict[str, str] | None:
    """A task's `descriptions` setting, keyed by text as JSON would key it."""
    if descriptions is None:
        return None
    if not isinstance(descriptions, Mapping):
        raise InputError("descriptions must map each label to a sentence; give a dict")
    for label, text in descriptions.items():
        if not isinstance(text, str) or not text.strip():
            raise InputError(f"the description of {label!r} is {text!r}; give a sentence")
    return {as_text(single_label(key)): text.strip() for key, text in descriptions.items()}


def match_descriptions(
    descriptions: Mapping[str, str] | None, labels: Sequence[Label]
) -> list[str | None]:
    """Each label's description, or None."""
    known = LabelIndex(labels)
    matched: list[str | None] = [None] * len(labels)
    for key, text in (descriptions or {}).items():
        position = known.find(key)
        if position is None:
            raise InputError(
                f"there is a description for {key!r}, but the labels are {listing(labels)}; "
                "correct its name, or declare it with labels=[...] (--label)"
            )
        if matched[position] is not None:
            raise InputError(f"the label {labels[position]!r} has two descriptions; keep one")
        matched[position] = text
    return matched


def _commonest_spellings(labels: Iterable[Label]) -> Iterable[Label]:
    tidy = Counter(" ".join(label.split()) if isinstance(label, str) else label for label in labels)
    commonest: dict[str, Label] = {}
    # Ties go to lower case, so that the order of the rows does not matter.
    for label in sorted(tidy, key=lambda label: (tidy[label], repr(label)), reverse=True):
        commonest.setdefault(label_key(label), label)
    return commonest.values()


def _likely_typos(counts: Counter[Label]) -> list[tuple[Label, Label]]:
    """(rare, common) labels one slip apart: such labels match once each may lose a letter."""
    if len(counts) > MAX_LABELS:
        return []
    owners: dict[str, Label] = {}
    typos = []
    for label, count in counts.most_common():
        key = label.casefold() if isinstance(label, str) else ""
        if len(key) not in _TYPO_LENGTHS:
            continue
        # A short last word or a digit tells labels apart on purpose: "plan a", "tier2".
        slips = range(len(key) - 1 if key[-2] in " _-" else len(key))
        variants = [key, *(key[:i] + key[i + 1 :] for i in slips if not key[i].isdigit())]
        common = next((owners[variant] for variant in variants if variant in owners), None)
        is_rare = common is not None and (count == 1 or 3 * count <= counts[common])
        if common is not None and is_rare and not _is_another_word(key, label_key(common)):
            typos.append((label, common))
        for variant in variants:
            owners.setdefault(variant, label)
    return typos


def _is_another_word(rare: str, common: str) -> bool:
    """True for "beer" beside "beef", and false for "biling" or "bills" beside "bill"."""
    import lemminflect  # Not at the top: it is slow to import, and seldom needed.

    def lemmas(word: str) -> set[str]:
        return {lemma for forms in lemminflect.getAllLemmas(word).values() for lemma in forms}

    ours, theirs = (set(re.findall(r"[^\W_]+", label)) for label in (rare, common))
    known = {lemma for word in theirs - ours for lemma in lemmas(word)}
    differing = [lemmas(word) for word in ours - theirs]
    return (
        len(ours) == len(theirs)
        and bool(differing)
        and all(one and not one & known for one in differing)
    )

"""The roles that columns play in each kind of task, and the names that people give them."""

import re
from functools import lru_cache

# Roles are filled in this order, so "text" is the context only beside a question.
REQUIRED_ROLES = {
    "entailment": ("premise", "hypothesis"),
    "classification": ("text",),
    "choice": ("question", "options"),
    "coreference": ("text", "pronoun", "candidates"),
    "relation": ("text", "head", "tail"),
    "extraction": ("text",),
    "fields": ("text",),
}
# The roles of the answers in the kinds that find them in a text, which is read as it is written
FINDING_ROLES = {"extraction": ("spans", "fields"), "fields": ("fields",)}
OPTIONAL_ROLES = {"choice": ("context", "statements"), "coreference": ("pronoun_offset",)}
SPAN_ROLES = FINDING_ROLES["extraction"]  # Unless --column names them, their cells show them.
SPAN_NAMES = ("spans", "entities", "ents")
ANNOTATOR_NAME = re.compile(
    "(annotator|worker|rater|coder|labell?er)(id|name)?|(annotated|labell?ed)by"
)

_USUAL_NAMES = {
    "text": "texts sentence content body message review comment utterance document tweet input "
    "query question description",
    "premise": "sentence1 sentence_a sent1 text1 text_a question1 text context passage evidence",
    "hypothesis": "sentence2 sentence_b sent2 text2 text_b question2 claim question",
    "question": "query prompt stem question_stem text",
    "options": "choices answer_choices answers endings candidates",
    "context": "passage story article paragraph premise text",
    "statements": "",
    "pronoun": "",
    "candidates": "antecedents options choices",
    "pronoun_offset": "pronoun_start offset",
    "head": "head_entity entity1 e1 subject subj",
    "tail": "tail_entity entity2 e2 object obj",
    "label": "labels gold_label label_text label_name gold category categories class target "
    "intent sentiment topic topics tag tags relation answer correct_answer answer_key correct "
    "is_duplicate intent_name",
}
# Columns that may hold a part of the text.
TITLES = ("subject", "title", "headline", "heading")
ROW_NUMBERS = ("id", "idx", "index", "row", "column1", "unnamed0")
# A list may be spread over columns such as option_1 and option_2, or A and B.
LIST_STEMS = {
    "options": ("option", "options", "choice", "answer", "ending", "candidate", ""),
    "candidates": ("candidate", "candidates", "option", "choice", ""),
    "statements": ("statement",),
}


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """A name without its case, spaces and punctuation: "Sentence 1" → "sentence1"."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name.strip()


USUAL_NAMES = {
    role: {plain_name(name) for name in names.split()} for role, names in _USUAL_NAMES.items()
}
TEXT_NAMES = {"text", *USUAL_NAMES["text"]}
# Beside the label, such a column holds another label, however long its name.
OTHER_LABEL_NAMES = USUAL_NAMES["label"] - {"answer", "target"}
_ALL_NAMES = {plain_name(role) for role in USUAL_NAMES}.union(*USUAL_NAMES.values())
_ALL_STEMS = {stem for stems in LIST_STEMS.values() for stem in stems if stem}
_NAME_SHAPE = re.compile(r"[\w\s.#*:()\u200b-]{1,60}")


def roles_of(kind: str) -> tuple[str, ...]:
    answers = FINDING_ROLES.get(kind, ("label",))
    return (*REQUIRED_ROLES[kind], *OPTIONAL_ROLES.get(kind, ()), *answers)


def list_position(name: str, stem: str) -> int | None:
    """2 for "Option 2" or "option_b" with the stem "option"; None for other names."""
    plain = plain_name(name)
    if not plain.startswith(stem):
        return None
    rest = plain.removeprefix(stem)
    if stem and re.fullmatch("[0-9]{1,4}", rest):
        return int(rest)
    return ord(rest) - ord("a") + 1 if re.fullmatch("[a-j]", rest) else None


def is_usual_name(name: str) -> bool:
    return bool(_NAME_SHAPE.fullmatch(name.strip())) and (
        plain_name(name) in _ALL_NAMES
        or any(list_position(name, stem) is not None for stem in _ALL_STEMS)
    )

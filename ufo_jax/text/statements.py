"""Turn an English question and one of its options into a statement, by rule.

Where no rule fits, the statement is the question followed by the option.
"""

import re

from ufo_jax.text.clauses import (
    Clause,
    main_clause_length,
    object_gap,
    stranded_preposition,
    uninvert,
)
from ufo_jax.text.english import (
    AUXILIARIES,
    BE,
    DETERMINERS,
    PREPOSITIONS,
    SUBJECT_PRONOUNS,
    auxiliary_of,
    is_base_verb,
    is_gerund,
    is_past,
    is_verb,
    past_tense,
    third_person,
)
from ufo_jax.text.passages import split_sentences
from ufo_jax.text.pronouns import possessive

_WH = {"what", "which", "who", "whom", "whose", "where", "when", "why", "how"}
_BLANK = re.compile(r"_{2,}|(?<!\w)_(?!\w)|\[(?:blank|mask)\]|<(?:blank|mask)>", re.IGNORECASE)
_NEGATED = re.compile(r"\b(\w+)n['’]t\b|\bcannot\b")
_STRESSED = re.compile(r"\b(NOT|NEVER|MOST|LEAST|BEST|\w+N['’]T)\b")  # Or they pass for names.
_SECOND_QUESTION = re.compile(rf"\b(and|or) ({'|'.join(_WH)})\b")
_WH_IS = re.compile(r"\b(what|who|where|when|why|how)['’]s\b", re.IGNORECASE)
_WHICH_IS_TRUE = re.compile(
    r"(which|what)\b.*\b(is|are) (true|correct|right|accurate)"
    r"(\Z| (about|of|according|based|regarding|for|in)\b)",
    re.IGNORECASE,
)
_ASKS_FOR_EVENT = re.compile(r"what (happen(s|ed)|will happen)\b", re.IGNORECASE)
_NAMES_A_TIME = re.compile(
    r"(yesterday|today|tomorrow|tonight|last|next|every|all|first|never|always|once|when|while"
    r"|right|early|late|soon|now|just)\b|.*\b(ago|later|earlier)\Z",
    re.IGNORECASE,
)
_CALENDAR = re.compile(
    r"(mon|tues|wednes|thurs|fri|satur|sun)day\b|\w+ \d{1,2}(st|nd|rd|th)?\b", re.IGNORECASE
)
_CLOCK = re.compile(r"\d{1,2}(:\d\d| ?[ap]\.?m\b| o['’]clock)|noon|midnight|night", re.IGNORECASE)
_PLACE_ADVERBS = {"home", "here", "there", "upstairs", "downstairs", "nowhere", "next", "back"}
_SMALL_WORDS = DETERMINERS | PREPOSITIONS | SUBJECT_PRONOUNS - {"i"} | {"because", "so", "no"}
_NUMBER = re.compile(
    r"one|two|three|four|five|six|seven|eight|nine|ten|first|all|none|both|nothing"
)
# Rules look at every word several times, and no real question comes near this.
_MAX_WORDS = 200


def as_answer(option: str) -> str:
    """The option as a claim about a question that stands alone."""
    return _sentence(f"The answer is {_mid_sentence(option)}")


def as_statement(question: str, option: str, context: str = "") -> str:
    """From "Where did Ann go?" and "To the park", make "Ann went to the park."

    `context` only shows whether the option's first word needs its capital.
    """
    question, option = " ".join(question.split()), " ".join(option.split())
    if _BLANK.search(question):
        return _fill_blanks(question, option)
    *preamble, last = split_sentences(question) or [""]
    statement = _convert(last, option, context)
    if statement is None:
        return f"{question} {option}"
    return " ".join([*preamble, _sentence(statement)])


def _convert(question: str, option: str, context: str) -> str | None:
    words, answer = _words(question), _mid_sentence(option, context)
    if not words or not answer or len(words) > _MAX_WORDS or _SECOND_QUESTION.search(question):
        return None
    is_open_ended = question.endswith(("...", "…", ":")) or question[-1] not in "?.!"
    start = _question_start(words)
    if start is None:
        if question.endswith("?"):
            return _answer_in_place(words, answer) or _yes_or_no(words, answer)
        return f"{question.rstrip('.…: ')} {answer}" if is_open_ended else None
    lead, words = words[:start], words[start:]
    if _WHICH_IS_TRUE.match(" ".join(words)) or _restates(words, answer):
        return option
    statement = _answer_question(words, answer)
    return None if statement is None else " ".join([*lead, statement])


def _words(question: str) -> list[str]:
    def spell_out(negated: re.Match[str]) -> str:
        return auxiliary_of(negated[1] or "can") + " not"

    question = _STRESSED.sub(lambda word: word[0].lower(), _WH_IS.sub(r"\1 is", question))
    return _NEGATED.sub(spell_out, question).rstrip("?.!:… ").split()


def _question_start(words: list[str]) -> int | None:
    """Where the question proper opens, after any lead-in such as "When she left,"."""
    lowered = [word.lower() for word in words]
    for position, word in enumerate(lowered):
        if word not in _WH:
            continue
        following = lowered[position + 1 : position + 4]
        if word in ("when", "where") and not AUXILIARIES.intersection(following[:1]):
            continue
        start = position - (position > 0 and lowered[position - 1] in PREPOSITIONS)
        if start == 0 or (following and words[start - 1].endswith((",", ":"))):
            return start
        if word in ("what", "why", "how") and {"did", "does", "do"}.intersection(following):
            return position
    return None


def _answer_question(words: list[str], answer: str) -> str | None:
    preposition = [words[0].lower()] if words[0].lower() in PREPOSITIONS else []
    wh, *rest = words[len(preposition) :]
    wh = wh.lower()
    if _ASKS_FOR_EVENT.match(" ".join(words)) and _is_clause(answer):
        event = rest[2:] if rest[0] == "will" else rest[1:]
        return " ".join([answer, *event[main_clause_length(event) :]])
    length = _topic_length(wh, rest)
    topic, rest = rest[:length], rest[length:]
    if not rest:
        return None
    clause = uninvert(rest)
    if wh in ("why", "when", "where") or (wh == "how" and not topic) or preposition:
        if clause is None:
            return None
        if preposition:
            link = [] if _first(answer) in PREPOSITIONS else preposition
            return " ".join([*clause.words, *link, _noun_phrase(wh, topic, answer)])
        return _with_circumstance(wh, clause, answer)
    phrase = _noun_phrase(wh, topic, answer)
    picks_a_member = wh == "which" and rest[0] in BE and rest[1:2] in (["a"], ["an"])
    if clause is None or picks_a_member:
        return None if _is_clause(phrase) else " ".join([phrase, *rest])
    if clause.verb == "be" and rest[0] in BE:
        return _with_complement(clause, phrase, is_counted=topic[:1] in (["many"], ["much"]))
    return _with_action(clause, answer) or _with_object(clause, phrase)


def _topic_length(wh: str, rest: list[str]) -> int:
    """How many words belong with the wh-word: "kind of animal", "many cats", "old"."""
    if wh not in ("what", "which", "whose", "how") or not rest:
        return 0
    if rest[0] in AUXILIARIES or (wh == "what" and is_past(rest[0])):
        return 0
    # "What causes rain": a verb, as no other follows. "What colors are there": a noun.
    for position, word in enumerate(rest[1:], start=1):
        after_noun = rest[position - 1] not in DETERMINERS | {"of", "many", "to"}
        if word in AUXILIARIES or (after_noun and is_past(word)):
            if wh == "what" and is_verb(rest[0]) and rest[1] in DETERMINERS:
                return 0
            return position
    if wh == "what" and rest[0].endswith("s") and is_verb(rest[0]):
        return 0
    for position, word in enumerate(rest[1:], start=1):
        if rest[position - 1] not in DETERMINERS | {"of", "many", "to"} and (
            is_verb(word) or (word.endswith("s") and DETERMINERS & {*rest[position + 1 :][:1]})
        ):
            return position
    if wh == "what" and rest[0].endswith("s"):
        return 0
    return 1 if len(rest) > 2 and rest[1].endswith("s") else len(rest)


def _noun_phrase(wh: str, topic: list[str], answer: str) -> str:
    """The answer with as much of the question's topic as it needs: "six" → "six animals"."""
    if wh == "whose" and topic and topic[-1] not in answer:
        is_possessive = answer in ("his", "her", "their", "its", "my", "our", "your")
        return " ".join([answer if is_possessive else possessive(answer), *topic])
    if wh == "how" and topic[:1] in (["many"], ["much"]) and len(answer.split()) == 1:
        return " ".join([answer, *topic[1:]])
    return answer


def _with_circumstance(wh: str, clause: Clause, answer: str) -> str:
    rest = clause.rest
    if wh == "where" and (gap := stranded_preposition(rest)) is not None:
        gap_start = gap - (_first(answer) in PREPOSITIONS)
        return " ".join(clause._replace(rest=[*rest[:gap_start], answer, *rest[gap:]]).words)
    phrase = f"{_link(wh, clause, answer)} {answer}".strip()
    if wh != "why" and clause.verbs[-1] in BE and clause.subject[0].lower() in DETERMINERS:
        # "Where was the old mill?": the subject runs on to the end of its clause.
        end = len(rest) if "that" in rest else main_clause_length(rest)
        return " ".join([*clause.subject, *rest[:end], *clause.verbs, phrase, *rest[end:]])
    is_complement = wh == "where" or (wh == "how" and clause.verb in ("feel", "look", "be"))
    gap = main_clause_length(rest) if is_complement else len(rest)
    return " ".join(clause._replace(rest=[*rest[:gap], phrase, *rest[gap:]]).words)


def _link(wh: str, clause: Clause, answer: str) -> str:
    """The word that joins a reason, a time, a place or a manner to its clause."""
    first = _first(answer)
    if first in PREPOSITIONS or first in ("because", "so", "since", "due"):
        return ""
    if wh == "why":
        if _is_clause(answer):
            return "because"
        return "to" if is_base_verb(first) else "because of"
    if wh == "where":
        if first in _PLACE_ADVERBS:
            return ""
        return "to" if clause.verb in ("go", "going", "travel", "move", "come", "fly") else "in"
    if wh == "when":
        if _NAMES_A_TIME.match(answer):
            return ""
        if _is_clause(answer):
            return "when"
        return "at" if _CLOCK.match(answer) else "on" if _CALENDAR.match(answer) else "in"
    if _is_clause(answer):
        return "as"
    return "by" if is_gerund(first) and clause.verb not in ("be", "feel") else ""


def _with_complement(clause: Clause, phrase: str, *, is_counted: bool) -> str:
    """Questions whose only verb is "be"."""
    subject, verbs, rest, _ = clause
    if subject == ["there"]:
        return " ".join([*subject, *verbs, phrase, *rest])
    if is_counted or (subject[0].islower() and subject[0] not in _SMALL_WORDS):
        return " ".join([phrase, *verbs, *subject, *rest])  # "Who was happy?"
    end = main_clause_length(rest) if "that" not in rest else len(rest)
    if rest and "that" not in rest and rest[end - 1] in PREPOSITIONS | {"like", "not"}:
        if len(rest) > 1 and end <= 2:  # "What is Tom afraid of?"
            return " ".join([*subject, *verbs, *rest[:end], phrase, *rest[end:]])
        return " ".join([*subject, *rest[: end - 1], *verbs, rest[end - 1], phrase, *rest[end:]])
    link = ["that"] if _is_clause(phrase) else []
    return " ".join([*subject, *rest[:end], *verbs, *link, phrase, *rest[end:]])


def _with_action(clause: Clause, answer: str) -> str | None:
    """In "What did Ann do?" the answer takes the place of "do"."""
    subject, verbs, rest, verb = clause
    first, *others = answer.split()
    if verb not in ("do", "doing"):
        position = next((i for i in range(1, len(rest)) if rest[i - 1 : i + 1] == ["to", "do"]), 0)
        if not position or _is_clause(answer):
            return None
        action = others if first.lower() == "to" else [first.lower(), *others]
        return " ".join([*subject, *verbs, *rest[:position], *action, *rest[position + 1 :]])
    if rest[:1] in (["to"], ["with"]) and not is_base_verb("".join(rest[1:2])):
        rest = rest[main_clause_length(rest) :]  # The answer names that object again.
    if first in ("he", "she", "they", "it") and others:
        return " ".join([*subject, *others, *rest])
    if _is_clause(answer):
        return " ".join([answer, *rest])
    first = first.lower()
    is_inflected = not is_base_verb(first) and (
        is_verb(first) or is_past(first) or is_gerund(first)
    )
    if not is_inflected:
        takes_object = first not in _SMALL_WORDS and DETERMINERS.intersection(others[:1])
        if not (is_base_verb(first) or takes_object):
            return None
        first = {"did": past_tense, "does": third_person}.get(verbs[-1], str)(first)
    return " ".join([*subject, *verbs[:-1], first, *others, *rest])


def _with_object(clause: Clause, phrase: str) -> str | None:
    rest = clause.rest
    if _is_clause(phrase):  # It can be the verb's object, but not a preposition's.
        return None if stranded_preposition(rest) else " ".join([*clause.words, phrase])
    gap = object_gap(rest)
    repeats_preposition = gap > 0 and rest[gap - 1] == _first(phrase)
    rest = [*rest[: gap - repeats_preposition], phrase, *rest[gap:]]
    return " ".join(clause._replace(rest=rest).words)


def _answer_in_place(words: list[str], answer: str) -> str | None:
    """Questions in a statement's order, such as "Ann bought what?"."""
    for position in (len(words) - 1, len(words) - 2):
        if position > 0 and words[position] in ("what", "which", "who", "whom", "where"):
            return (
                None if words[0].lower() in AUXILIARIES else " ".join([*words[:position], answer])
            )
    return None


def _yes_or_no(words: list[str], answer: str) -> str | None:
    clause = uninvert(words)
    verdict = answer.lower()
    if clause is None or "not" in words or verdict not in ("yes", "true", "no", "false"):
        return None
    if verdict in ("yes", "true"):
        return " ".join(clause.words)
    auxiliary = words[0].lower()
    verbs = clause.verbs[1:] if auxiliary not in ("do", "does", "did") else [clause.verb]
    return " ".join([*clause.subject, auxiliary, "not", *verbs, *clause.rest])


def _fill_blanks(question: str, option: str) -> str:
    """Several blanks take the parts of an option such as "salt; pepper"."""
    pieces = _BLANK.split(question)
    parts = re.split(r" ?[;,/] ?", option) if len(pieces) > 2 else [option]
    if len(parts) != len(pieces) - 1:
        return f"{question} {option}"
    filled = pieces[0]
    for part, piece in zip(parts, pieces[1:], strict=True):
        filled += (_mid_sentence(part) if filled else part.removesuffix(".")) + piece
    return _sentence(filled)


def _restates(question: list[str], answer: str) -> bool:
    """Whether the answer is a sentence that repeats most of the question."""
    asked = {word.lower()[:4] for word in question if word.lower() not in _SMALL_WORDS | _WH}
    asked -= {word[:4] for word in AUXILIARIES}
    repeated = asked & {word.lower()[:4] for word in answer.split()}
    is_reason = question[0].lower() == "why" and "because" not in answer.split()[1:]
    return _is_clause(answer) and not is_reason and len(repeated) >= max(2, 0.6 * len(asked))


def _is_clause(answer: str) -> bool:
    """Whether the answer has a subject and a verb of its own."""
    words = answer.split()
    first = words[0].lower()
    if len(words) < 2 or first in PREPOSITIONS or is_gerund(first):
        return False
    if re.fullmatch(r"(i|you|he|she|it|we|they|there)(['’]\w+)?", first):
        return True
    if is_past(first) or (is_base_verb(first) and words[1] in _SMALL_WORDS):
        return False
    for previous, word in zip(words, words[1:6], strict=False):
        if word in _WH or word in PREPOSITIONS - {"of"} or word in ("that", "he", "she", "they"):
            return False
        is_finite = is_past(word) or (word.endswith("s") and is_verb(word) and word != words[-1])
        if word in AUXILIARIES or word.endswith(("n't", "n’t")):
            return True
        if is_finite and previous.lower() not in DETERMINERS | {"and", "of"}:
            return True
    return False


def _first(answer: str) -> str:
    return answer.split()[0].lower()


def _mid_sentence(option: str, context: str = "") -> str:
    """The option without its full stop, and without a capital that only opened it."""
    text = option.strip()
    if not re.fullmatch(r"\.\w\.", text[-3:]):
        text = text.rstrip(". ")
    opening = re.match(r"[A-Z][a-z]*\b(?![.-]| [A-Z])", text)
    if opening is None or text == "A" or opening[0] == "I":
        return text
    word = opening[0].lower()
    is_common = word in _SMALL_WORDS or _NUMBER.fullmatch(word) or (" " in text and is_gerund(word))
    if is_common or (f" {word}" in context and not re.search(rf"[a-z,] {opening[0]}\b", context)):
        return word + text[len(word) :]
    return text


def _sentence(text: str) -> str:
    text = text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text
    return text if text.rstrip("\"'”’").endswith((".", "!", "?")) else f"{text}."

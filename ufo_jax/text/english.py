"""The little English grammar that wording a claim needs: word classes and verb forms."""

import functools
import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


BE = _words("am is are was were")
DO = _words("do does did")
MODALS = _words("can could will would shall should may might must")
AUXILIARIES = BE | DO | MODALS | _words("has have had")
SUBJECT_PRONOUNS = _words("i you he she it we they there everyone everybody someone anyone nobody")
DETERMINERS = _words("a an the this these those my your his her its our their each every some any")
PREPOSITIONS = _words(
    """about above across after against along among around as at before behind below beside between
    by during for from in inside into near of on onto outside over through to toward towards under
    until with within without"""
)

# The dictionary has these as nouns or adjectives too, like "mother" and "school", and cannot say
# that they are mostly verbs.
_MOSTLY_VERBS = _words(
    """affect answer attack bark beat bend bite blow boil break build buy call care catch cause
    change charge chase check claim clean climb close collect cook cost count cover crash cry cut
    dance deal die dig dislike draw dream dress drink drive drop end escape fail fall fear feed
    fight fill find finish fix fly freeze gather give go grab guess hate help hide hire hit hold
    hope hug hurt increase join jump keep kick kill kiss knock land last laugh lay lead leave lick
    lie like live look love make mean meet melt mention miss mix move name need notice offer open
    order own pack paint pass pay pick plan plant play point practice pretend produce promise pull
    push quit reach read refuse release reply report request rescue rest return ride ring rise roll
    run save say scare scream search sell serve set shake share shine ship shoot shout show sign
    sink sleep slide smell smile sound spell spill spin split spread stand start stay steal stick
    sting stop strike study supply support sweep swim swing take talk taste tear think throw touch
    train travel treat try turn use visit wait wake walk want wash watch wear win wish wonder work
    worry yell"""
)
# And these it has as forms of rare verbs, such as "rend".
_MOSTLY_NOUNS = _words("barracks calves clothes halves headquarters rent scissors shelves thieves")


def is_base_verb(word: str) -> bool:
    """Whether `word` is the plain form of a verb, and seldom anything else."""
    if word in _MOSTLY_VERBS:
        return True
    others = _readings(word) - {("VERB", word)}  # Other spellings do no harm; "found" is no base.
    return ("VERB", word) in _readings(word) and all(
        kind == "VERB" and word not in _inflect(base, "VBD") for kind, base in others
    )


def is_verb(word: str) -> bool:
    """Whether `word` is the plain or the -s form of such a verb."""
    return is_base_verb(word) or _is_form(word, "VBZ")


def is_past(word: str) -> bool:
    return _is_regular_past(word) or _is_form(word, "VBD")


def is_participle(word: str) -> bool:
    return _is_regular_past(word) or word == "born" or _is_form(word, "VBN")


def is_gerund(word: str) -> bool:
    nouns = r"\w*thing|morning|evening|during|spring|string|ceiling|wedding|sibling|pudding"
    return bool(re.fullmatch(r"[a-z]{2,}ing", word)) and not re.fullmatch(nouns, word)


def is_adjective(word: str) -> bool:
    return any(kind == "ADJ" for kind, _ in _readings(word))


def auxiliary_of(stem: str) -> str:
    """From what stands before "n't"."""
    return {"wo": "will", "ca": "can", "sha": "shall"}.get(stem.lower(), stem)


def past_tense(verb: str) -> str:
    if _is_regular_past(verb) and not is_base_verb(verb):
        return verb  # "When did Al asked?"
    return "lied" if verb == "lie" else _inflect(verb, "VBD")[0]  # "Lay" would read as lying down.


def third_person(verb: str) -> str:
    return _inflect(verb, "VBZ")[0]


def _is_regular_past(word: str) -> bool:
    return bool(re.fullmatch(r"[a-z]+[^e]ed", word)) and word not in ("sled", "hundred")


def _is_form(word: str, tag: str) -> bool:
    bases = [base for _, base in _readings(word) if is_base_verb(base)]
    return word not in _MOSTLY_NOUNS and any(word in _inflect(base, tag) for base in bases)


@functools.lru_cache(maxsize=2**14)
def _readings(word: str) -> set[tuple[str, str]]:
    """Each word class that `word` can have, with its plain form. A capital marks a name."""
    import lemminflect  # Not at the top: it imports spaCy, where that is installed.

    found = lemminflect.getAllLemmas(word) if word.islower() else {}
    return {(kind.replace("AUX", "VERB"), base) for kind in found for base in found[kind]}


@functools.lru_cache(maxsize=2**14)
def _inflect(verb: str, tag: str) -> tuple[str, ...]:
    """`tag` is the Penn Treebank's: VBD for the past, VBN the participle, VBZ the -s form."""
    import lemminflect

    return lemminflect.getInflection(verb, tag) or (verb,)

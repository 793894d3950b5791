"""The sections of an intents file that hold no examples."""

from collections.abc import Iterable

from ufo_jax.files.names import plain_name
from ufo_jax.files.prose import mostly_prose
from ufo_jax.files.table import Origin, shown

RASA_SECTIONS = ("synonym", "regex", "lookup")
_NEVER_EXAMPLES = {"synonyms", "entitysynonyms", "regex", "regexes", "regexfeatures", "responses"}
# A label may have such a name too, but then it stands over sentences.
_WORD_LISTS = {*RASA_SECTIONS, "lookups", "lookuptables", "patterns", "entities", "slots"}
_WORD_LISTS |= {"keywords", "stopwords", "labels", "classes", "version"}


def holds_examples(name: str, members: Iterable[object], origin: Origin) -> bool:
    """Says so in a notice if it does not. Rasa's Markdown has headings such as "regex:zipcode"."""
    kind, colon, _ = name.partition(":")
    if plain_name(kind) not in _NEVER_EXAMPLES and (
        plain_name(kind) not in _WORD_LISTS or (not colon and mostly_prose(members))
    ):
        return True
    if kind != "version":
        message = f"left out {shown(kind)}, which holds no examples; if it is a label, rename it"
        origin.notice(f"section {kind}", message)
    return False

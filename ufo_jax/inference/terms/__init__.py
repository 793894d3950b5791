"""The kinds of term that a saved model may hold. A new one is a file here, and an entry below."""

from ufo_jax.inference.terms.base import Term
from ufo_jax.inference.terms.codes import Codes
from ufo_jax.inference.terms.constant import Constant
from ufo_jax.inference.terms.entailment import EntailmentScores
from ufo_jax.inference.terms.field_finder import FieldFinder
from ufo_jax.inference.terms.probe import Probe
from ufo_jax.inference.terms.prototypes import Prototypes
from ufo_jax.inference.terms.similarity import Similarity
from ufo_jax.inference.terms.tagger import Tagger
from ufo_jax.inference.terms.text_probe import TextProbe

_ALL: tuple[type[Term], ...] = (
    Codes,
    Constant,
    EntailmentScores,
    FieldFinder,
    Probe,
    Prototypes,
    Similarity,
    Tagger,
    TextProbe,
)
KINDS = {term.kind: term for term in _ALL}

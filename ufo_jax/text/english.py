"""The little English grammar that wording a claim needs: word classes and verb forms."""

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

# base/past, and /participle where that differs from the past.
_IRREGULAR = [
    forms.split("/")
    for forms in _words(
        """be/was/been beat/beat/beaten become/became/become begin/began/begun bend/bent
        bite/bit/bitten blow/blew/blown break/broke/broken bring/brought build/built buy/bought
        catch/caught choose/chose/chosen come/came/come cost/cost cut/cut deal/dealt dig/dug
        do/did/done draw/drew/drawn drink/drank/drunk drive/drove/driven eat/ate/eaten
        fall/fell/fallen feed/fed feel/felt fight/fought find/found flee/fled fly/flew/flown
        forget/forgot/forgotten forgive/forgave/forgiven freeze/froze/frozen get/got/gotten
        give/gave/given go/went/gone grow/grew/grown hang/hung have/had hear/heard hide/hid/hidden
        hit/hit hold/held hurt/hurt keep/kept know/knew/known lay/laid lead/led leave/left lend/lent
        let/let lose/lost make/made mean/meant meet/met pay/paid put/put quit/quit read/read
        ride/rode/ridden ring/rang/rung rise/rose/risen run/ran/run say/said see/saw/seen
        seek/sought sell/sold send/sent set/set shake/shook/shaken shine/shone shoot/shot
        show/showed/shown shut/shut sing/sang/sung sink/sank/sunk sit/sat sleep/slept slide/slid
        speak/spoke/spoken spend/spent spin/spun spread/spread stand/stood steal/stole/stolen
        stick/stuck sting/stung strike/struck sweep/swept swim/swam/swum swing/swung take/took/taken
        teach/taught tear/tore/torn tell/told think/thought throw/threw/thrown
        understand/understood wake/woke/woken wear/wore/worn win/won write/wrote/written"""
    )
]
_PAST = {forms[0]: forms[1] for forms in _IRREGULAR}
_PAST_FORMS = frozenset(_PAST.values())
_PARTICIPLES = frozenset(forms[-1] for forms in _IRREGULAR) | {"born"}
_VERBS = frozenset(_PAST) | _words(
    """accept acquire act add admit affect agree allow announce answer appear apply argue arrive ask
    attack attend avoid bake bark believe belong boil borrow call cancel care carry cause celebrate
    change charge chase check claim clean climb close collect complain consider contain continue
    cook count cover crash create cry dance decide deliver depend describe destroy develop die
    disappear discover discuss dislike dream dress drop earn employ end enjoy enter escape expect
    explain fail fear fill finish fix follow gather grab greet guess happen hate help hire hope hug
    imagine improve include increase inhibit intend invent invite join jump kick kill kiss knock
    land last laugh learn lick lie like listen live look love manage marry melt mention miss mix
    move name need notice occur offer open order own pack paint pass perform pick plan plant play
    point pour practice prefer prepare pretend prevent produce promise protect provide pull push
    reach react realize receive recommend reduce refer refuse release remain remember remove replace
    reply report represent request require rescue resign respond rest return roll save scare scream
    search seem serve share ship shout sign smell smile solve sound spell spill start stay stop
    study succeed suggest supply support talk taste thank touch train travel treat try turn use
    visit wait walk want wash watch wish wonder work worry yell"""
)
_DOUBLES_LAST_LETTER = re.compile(r"(qu|[^aeiou])*[aeiou][^aeiouwxy]|admit|occur|prefer|refer")
_CONSONANT_Y = re.compile(r".*[^aeiou]y")


def is_base_verb(word: str) -> bool:
    """Whether `word` is the plain form of a common verb."""
    return word in _VERBS


def is_verb(word: str) -> bool:
    """Whether `word` is the plain or the -s form of a common verb."""
    return word in _VERBS or word in _THIRD_PERSONS


def is_past(word: str) -> bool:
    return word in _PAST_FORMS or _is_regular_past(word)


def is_participle(word: str) -> bool:
    return word in _PARTICIPLES or _is_regular_past(word)


def is_gerund(word: str) -> bool:
    nouns = r"\w*thing|morning|evening|during|spring|string|ceiling|wedding|sibling|pudding"
    return bool(re.fullmatch(r"[a-z]{2,}ing", word)) and not re.fullmatch(nouns, word)


def past_tense(verb: str) -> str:
    if verb in _PAST:
        return _PAST[verb]
    if _CONSONANT_Y.fullmatch(verb):
        return f"{verb[:-1]}ied"
    if _DOUBLES_LAST_LETTER.fullmatch(verb):
        return f"{verb}{verb[-1]}ed"
    return f"{verb.removesuffix('e')}ed"


def third_person(verb: str) -> str:
    if verb in ("be", "have"):
        return "is" if verb == "be" else "has"
    if _CONSONANT_Y.fullmatch(verb):
        return f"{verb[:-1]}ies"
    return f"{verb}es" if verb.endswith(("s", "sh", "ch", "x", "z", "o")) else f"{verb}s"


def _is_regular_past(word: str) -> bool:
    return bool(re.fullmatch(r"[a-z]+[^e]ed|agreed", word)) and word not in ("sled", "hundred")


_THIRD_PERSONS = frozenset(map(third_person, _VERBS))

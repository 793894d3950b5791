"""Where labelling, chatbot and training tools keep their texts, labels and spans.

Paths are those of `nested.select`. They lead only to what a person submitted, never to a model's
suggestion.
"""

from typing import NamedTuple


class Layout(NamedTuple):
    signs: str = ""  # paths that the first rows all show; "!" marks one that they must not
    fields: str = ""  # the object that holds the item's columns
    text: str = ""
    pieces: str = ""  # the text as a list of parts, of which some name an entity
    people: str = "."  # each person's submission
    label: str = ""  # within a submission
    spans: str = ""  # within a submission
    unit: str = "characters"  # how offsets count, unless the file shows otherwise
    inclusive: bool = False
    keeps_unread: bool = False  # a row that nobody opened looks like one that holds nothing
    joiner: str = ""  # between several labels in one cell
    aside: str = ""  # further columns that are no part of an item


_SUBMITTED, _VERDICT = "@status=submitted|", "@answer=accept|reject|ignore"
_LABEL_STUDIO = Layout(
    "data/.* annotations|completions|predictions",
    fields="data",
    people="annotations|completions@was_cancelled=false|",
    label="result/value@start=/choices,result/value@start=@taxonomy=.+",
    spans="result@type=(?:hypertext)?labels/value",
)
_PRODIGY = Layout(people="@answer=accept@_view_id=(?!ner$).*", spans="spans", aside="config|answer")
PRODIGY_VERDICTS = _PRODIGY._replace(signs=f"{_VERDICT} _task_hash|spans|tokens", label="label")
_ARGILLA = Layout(fields="fields", label="value", spans="value", aside=".*suggestion.*")
# fmt: off
CHATS = (  # OpenAI, ShareGPT and Gemini
    Layout("messages/role", text="messages@role=user/content,messages@role=user/content/text",
           people="messages@role=assistant|model@weight=(?!0$).*", label="content"),
    Layout("conversations/from", text="conversations@from=human|user/value",
           people="conversations@from=gpt|assistant", label="value", aside="system"),
    Layout("contents/parts", text="contents@role=user/parts/text",
           people="contents@role=model", label="parts/text", aside="system_?[Ii]nstruction"),
)
LAYOUTS = (  # The first whose signs fit is taken.
    # Label Studio: JSON, tasks to import, and CSV or JSON-MIN
    _LABEL_STUDIO,
    _LABEL_STUDIO._replace(signs="data/.* !data/0 !(?!(?:id|data|meta)$).*"),
    Layout("annotation_id lead_time", people="@annotation_id=.+", label="@label=/choice",
           spans="(?!predict|draft).*@start=.+@labels=.+", aside="annotator"),
    # Prodigy. A yes or no to one span leaves the others unknown, so it is no submission.
    _PRODIGY._replace(signs=f"{_VERDICT} accept", label="accept", aside="config|answer|options"),
    PRODIGY_VERDICTS,
    # Argilla: feedback records, version 2, on the Hub, flattened, and version 1
    _ARGILLA._replace(signs="fields/.* responses/0", people=f"responses{_SUBMITTED}/values/(.*)"),
    _ARGILLA._replace(signs="fields/.* responses", people=f"responses/(.*){_SUBMITTED}"),
    _ARGILLA._replace(signs=".*-suggestion", people=f"(.*)@user_id=.+{_SUBMITTED}"),
    _ARGILLA._replace(signs=r".*\.responses", people=rf"(.*)\.responses{_SUBMITTED}",
                      label=".", spans="."),
    Layout("annotation_agent", fields="inputs", people="@status=validated|/annotation",
           label=".", spans=".", aside="annotation"),
    Layout("content annotation/points|labels", people="annotation", label="labels", spans=".",
           inclusive=True),  # Dataturks
    # SageMaker Ground Truth, which Comprehend reads; Vertex AI
    Layout("source .*-metadata@type=groundtruth.text-span", text="source",
           people=".*/annotations", spans="entities"),
    Layout("source .*-metadata", text="source", people="(.*)-metadata@human-annotated=yes",
           label="class-name,class-map/.*"),
    Layout("textContent", text="textContent", label="classificationAnnotations?/displayName",
           spans="textSegmentAnnotations", keeps_unread=True),
    Layout("full_text spans", text="full_text", spans="spans", aside="masked"),  # Presidio
    Layout("ner tokenized_text|tokens !text", unit="tokens", inclusive=True),  # GLiNER
    Layout("entities|entityLabels/startPos|startCharIndex", unit="UTF-16", inclusive=True),  # LUIS
    Layout("entities/offset entities/category", unit="UTF-16"),  # Azure's CLU
    Layout("data|parts/0/text !text", pieces="data|parts"),  # Snips and Dialogflow
    *CHATS,
    # doccano, in whose shape brat is read; spaCy
    Layout("id data label/0 !text", text="data", keeps_unread=True),
    Layout("Comments label/0", keeps_unread=True),
    Layout("id Comments label", label="label", joiner="#", keeps_unread=True),
    Layout("Comments|annotation_approver entities|annotations", label="cats", keeps_unread=True),
    Layout("entities relations !tokens", keeps_unread=True),
    Layout("labels?/0/2 !tokens", keeps_unread=True),
    Layout("cats/.*,cats/0 !label", label="cats"),
)
# fmt: on
# A document's sign → the path of its rows. A name that the path captures is their intent.
DOCUMENTS = {
    "rasa_nlu_data": "rasa_nlu_data/common_examples",
    "common_examples": "common_examples",
    "nlu/0": "nlu",
    "assets/utterances": "assets/utterances",  # Azure's CLU
    "utterances/intent": "utterances",  # LUIS and Wit
    "intents/examples|trainingPhrases": "intents",  # Watson and Dialogflow
    "interactionModel": "interactionModel/languageModel/intents",  # Alexa
    "intents/.*/utterances/data": "intents/(.*)/utterances",  # Snips
    "(?!(?:train|test|data)$).*/data/0/text": "(.*)",
    "@annotations=.+/data/.*,messages@role=assistant,conversations@from=gpt": ".",  # a lone row
    "annotations/0/1/entities": "annotations",  # annotators for spaCy
}

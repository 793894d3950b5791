"""The Hugging Face checkpoints behind our model names, for the peers to load."""

CHECKPOINTS = {
    "small": "cross-encoder/nli-MiniLM2-L6-H768",
    "large": "FacebookAI/roberta-large-mnli",
    "deberta": "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
}

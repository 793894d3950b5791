"""What a user would write in place of `ufo-jax predict`: pipeline_script.py CHECKPOINT FILE"""

import json
import sys

from transformers import pipeline


def main(checkpoint: str, path: str) -> None:
    classify = pipeline("text-classification", model=checkpoint, device="cpu")
    with open(path, encoding="utf-8") as file:
        for row in map(json.loads, file):
            answer = classify({"text": row["premise"], "text_pair": row["hypothesis"]}, top_k=None)
            print(json.dumps({"scores": {s["label"].lower(): s["score"] for s in answer}}))


if __name__ == "__main__":
    main(*sys.argv[1:])

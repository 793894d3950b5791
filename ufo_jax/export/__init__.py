"""A model → a folder that answers with ONNX Runtime, tokenizers and numpy alone."""

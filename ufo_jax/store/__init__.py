"""A fitted model ↔ JSON and safetensors. docs/saved-models.md describes the format."""

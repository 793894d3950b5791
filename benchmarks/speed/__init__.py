"""Training and scoring speed beside PyTorch and ONNX Runtime, all in float32."""

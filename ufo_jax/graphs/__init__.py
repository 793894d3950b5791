"""The forward pass as ONNX graphs, in float32 or int8."""

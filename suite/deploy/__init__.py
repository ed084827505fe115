"""Using a trained run: predictions, scores on other data, and ONNX."""

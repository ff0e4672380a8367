"""Model bundles: weights, their description and their ONNX graphs in one folder."""

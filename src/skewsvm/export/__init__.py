"""Writing a fitted model as an ONNX graph, which runs without skewsvm."""

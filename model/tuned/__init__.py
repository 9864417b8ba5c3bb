"""The default path on a CPU: the same networks as 8-bit ONNX Runtime graphs. See docs/performance.md."""

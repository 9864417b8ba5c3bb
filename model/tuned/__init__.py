"""The default path on a CPU: the same networks in 8 bits, on our kernel or on ONNX Runtime. See docs/performance.md."""

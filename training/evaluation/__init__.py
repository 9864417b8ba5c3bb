"""`ctvae evaluate`: the paper's measures, each beside an independent judge's. docs/evaluation.md defines them."""

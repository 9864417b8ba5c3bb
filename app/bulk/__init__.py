"""`ctvae bulk`: rewrites a column of a file. docs/bulk.md describes it."""

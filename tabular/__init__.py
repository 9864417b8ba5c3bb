"""One reader for the files that people save: for training data and for bulk rewriting."""

"""Offline training: from labelled text to a checkpoint."""

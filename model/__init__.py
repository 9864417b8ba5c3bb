"""CTVAE itself: networks, text handling, selection and the checkpoint format."""

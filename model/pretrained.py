"""Base models and their tokenizers, from the hub or a local folder."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from torch import Tensor

from model.errors import BaseModelError


def default_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def compute_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def _fetch(name: str, load: Callable[..., Any]) -> Any:
    folder = os.environ.get("CTVAE_BASE_MODELS")
    source = str(Path(folder, name)) if folder and Path(folder, name).is_dir() else name
    try:
        return load(source, local_files_only=True)  # a cached model needs no network
    except (OSError, ValueError):
        pass
    try:
        return load(source)
    except Exception as error:  # the hub's client raises many unrelated types
        raise BaseModelError(
            f"cannot load the base model {name} ({str(error).partition(chr(10))[0]}). To use a local copy, run "
            f"`hf download {name} --local-dir DIR/{name}` where the hub is reachable and set CTVAE_BASE_MODELS=DIR."
        ) from error


def base_file(name: str, file: str) -> Path:
    def load(source: str, local_files_only: bool = False) -> Path:
        if Path(source).is_dir():
            return Path(source, file).resolve(strict=True)
        return Path(hf_hub_download(source, file, local_files_only=local_files_only))

    return _fetch(name, load)


def load_network(name: str, kind: str = "AutoModel") -> Any:
    """A frozen float32 network without dropout."""
    import transformers  # it takes seconds and much memory, and the tuned path does without it

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    def load(source: str, **options: bool) -> Any:
        # At sentence length, plain attention is faster on a CPU than the fused kernel.
        return getattr(transformers, kind).from_pretrained(
            source, dtype=torch.float32, attn_implementation="eager", **options
        )

    return _fetch(name, load).eval().requires_grad_(False)


@cache
def load_tokenizer(name: str, max_tokens: int | None = None) -> Tokenizer:
    """A tokenizer for which text that spells a special token is ordinary text."""
    tokenizer = Tokenizer.from_file(str(base_file(name, "tokenizer.json")))
    tokenizer.encode_special_tokens = True
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if max_tokens:
        tokenizer.enable_truncation(max_tokens)
    return tokenizer


def count_tokens(tokenizer: Tokenizer, text: str) -> int:
    return len(tokenizer.encode(text, add_special_tokens=False))


def pad(rows: Sequence[Sequence[int]], value: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Ids and the mask of real positions, both (rows, longest)."""
    width = max(map(len, rows))
    ids = np.array([[*row, *[value] * (width - len(row))] for row in rows], np.int64)
    real = np.array([[True] * len(row) + [False] * (width - len(row)) for row in rows], bool)
    return torch.from_numpy(ids).to(device), torch.from_numpy(real).to(device)

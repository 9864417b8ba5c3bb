"""What a rewrite is timed against. Each peer writes as many tokens as the sentence has."""

import tempfile
from collections.abc import Callable, Sequence

import ctranslate2
import torch
import transformers
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

T5 = "google-t5/t5-small"
CHAT = "HuggingFaceTB/SmolLM2-360M-Instruct"
BEAMS = 10

transformers.logging.disable_progress_bar()

Peer = Callable[[Sequence[str]], object]


def stock(device: str) -> Peer:
    tokenizer, model = AutoTokenizer.from_pretrained(T5), AutoModelForSeq2SeqLM.from_pretrained(T5).to(device)

    def decode(texts: Sequence[str]) -> object:
        tokens = tokenizer(list(texts), return_tensors="pt").to(device)
        length = tokens["input_ids"].shape[1]
        return model.generate(
            **tokens, num_beams=BEAMS, num_return_sequences=BEAMS, min_new_tokens=length, max_new_tokens=length
        ).tolist()

    return decode


def ctranslate(device: str) -> Peer:
    tokenizer = AutoTokenizer.from_pretrained(T5)
    with tempfile.TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter(T5).convert(folder, quantization="int8", force=True)
        model = ctranslate2.Translator(folder, device, compute_type="int8", intra_threads=torch.get_num_threads())

    def decode(texts: Sequence[str]) -> object:
        rows = [tokenizer.convert_ids_to_tokens(tokenizer.encode(text)) for text in texts]
        length = round(sum(map(len, rows)) / len(rows))
        return model.translate_batch(
            rows, beam_size=BEAMS, num_hypotheses=BEAMS, min_decoding_length=length, max_decoding_length=length
        )

    return decode


def prompted(device: str) -> Peer:
    tokenizer = AutoTokenizer.from_pretrained(CHAT)
    model = AutoModelForCausalLM.from_pretrained(CHAT, dtype=torch.float32).to(device)

    def decode(texts: Sequence[str]) -> object:
        (text,) = texts
        messages = [{"role": "user", "content": f"Rewrite this with the opposite sentiment: {text}"}]
        tokens = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt").to(device)
        length = len(tokenizer.encode(text)) + 1
        return model.generate(**tokens, do_sample=False, min_new_tokens=length, max_new_tokens=length).tolist()

    return decode

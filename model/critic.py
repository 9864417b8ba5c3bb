"""A frozen entailment model that notices a reversed fact."""

from typing import Any, NamedTuple

from model.pretrained import load_tokenizer, pad

MAX_TOKENS = 512


class Verdict(NamedTuple):
    entailment: float
    contradiction: float


class Critic:
    def __init__(self, name: str, network: Any) -> None:
        self.tokenizer, self.network = load_tokenizer(name, MAX_TOKENS), network

    def __call__(self, premise: str, claim: str) -> Verdict:
        ids, mask = pad([self.tokenizer.encode(premise, claim).ids], 0, self.network.device)
        logits = self.network(inputs_embeds=self.network.get_input_embeddings()(ids), attention_mask=mask).logits
        chances = logits[0].float().softmax(-1).tolist()
        return Verdict(*(chances[self.network.config.label2id[label]] for label in Verdict._fields))

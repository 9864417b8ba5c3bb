from itertools import pairwise

import pytest
import torch

from model.adapter import load_adapted, load_deltas, merge_adapters
from model.beam import CLOSE, FREE
from model.catalog import SHIPPED
from model.checkpoint import load_checkpoint
from model.editor import Editor
from model.editor_stepper import EditorStepper


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.no_grad():
        yield


@pytest.mark.parametrize("decoder", ["editor", "paper"])
def test_z_a_is_what_moves_the_output(sentiment, decoder):
    source = "the food was okay."
    z_f = sentiment.encode(source).z_f
    best = []
    for grade in (-3, 3):
        z_s = sentiment.z_s_at(z_f, grade)
        torch.testing.assert_close(sentiment.vae.flow(z_s)[0][:, :-1], z_f[:, :-1], atol=1e-3, rtol=0)
        drafts = sentiment.decode(decoder, z_s, source, False, 10, CLOSE, seed=0)
        best.append(max(drafts, key=lambda draft: draft[1])[0])  # by likelihood alone: the scorer has no say
    low, high = sentiment.grades(best)
    assert low < -1
    assert high > 1


def test_sampling_follows_its_seed(sentiment):
    z_s = sentiment.encode("Fine.").z_s
    first, again, other = (sentiment.decode("editor", z_s, "", False, 10, FREE, seed) for seed in (1, 1, 2))
    assert len(first) >= 5
    assert first == again != other


def test_cached_decoding_with_merged_weights_matches_the_training_pass(sentiment):
    shape = sentiment.architecture
    editor = Editor(shape.editor_base, shape.latent_size, load_adapted(shape.editor_base, shape.editor_rank))
    load_deltas(editor, load_checkpoint(SHIPPED / "sentiment").weights["editor"])
    source, z_s = "the soup was cold.", sentiment.encode("the soup was great.").z_s
    (source_ids,), (target_ids,) = editor.tokenize([source]), editor.tokenize(["the soup was hot!"])
    editor.shortlist[editor.tokenize([source.title()])[0]] = True
    expected = editor([source_ids], [target_ids], z_s, torch.tensor([False]))
    merge_adapters(editor)
    stepper = EditorStepper(editor, source, z_s, False)
    tokens = [stepper.start, *target_ids, stepper.end]
    losses, parent = [], 0
    for token, following in pairwise(tokens):
        # The true beam changes places with a decoy at every step.
        beams = [token, tokens[1]] if parent else [tokens[1], token]
        log_probs, options = stepper.step(beams, [parent, parent], 100)
        parent = 1 - parent
        losses.append(-log_probs[parent][options[parent] == following].item())
    torch.testing.assert_close(torch.tensor(losses), expected, atol=2e-3, rtol=0)

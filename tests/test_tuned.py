"""The 8-bit engines against plain PyTorch."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from model.attribute_model import AttributeModel
from model.beam import CLOSE, WIDE
from model.catalog import SHIPPED, find_checkpoints
from model.engine import Engine
from model.jobs import Options, Rewrite, Score
from model.networks import Reference, Tuned, choose_networks
from model.rewriting import rewrite_sentence
from model.tuned import graph, native
from model.tuned.kernels import Kernel, best_kernel, supported_instructions
from model.tuned.portable import Portable
from model.tuned.threads import Lanes, Offered

TEXTS = [
    "the soup was cold.",
    "Great!",
    "The waiter at Okuda Yard was rude when we asked about the zabaglione on {1}.",
    "Porto beat Braga 2-1 in a wretched final.",
    "i love how quiet this kettle is",
]


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(scope="module")
def reference():
    return AttributeModel(SHIPPED / "sentiment", Reference(torch.device("cpu")))


@pytest.fixture(
    scope="module", params=["default", *(supported_instructions()[1:] if best_kernel() else []), "portable"]
)
def tuned(request, sentiment):
    if request.param == "default":
        return sentiment
    compiler = Portable() if request.param == "portable" else native.Native(Kernel(request.param), Portable)
    return AttributeModel(SHIPPED / "sentiment", Tuned(compiler))


@pytest.mark.skipif(not best_kernel(), reason="needs the kernel")
def test_a_base_model_that_the_kernel_cannot_take_goes_to_the_portable_engine(monkeypatch, reference):
    monkeypatch.setattr(native, "HEADS", 8)  # the embedder has 12
    embedder = Tuned().embedder(reference.architecture.embedder_base)
    assert "Portable" in embedder.network.run.__qualname__
    assert torch.cosine_similarity(embedder(TEXTS), reference.embedder(TEXTS)).mean() > 0.99


def test_a_grade_does_not_depend_on_the_texts_beside_it(sentiment):
    assert sentiment.grades(TEXTS * 30) == pytest.approx([sentiment.grades([text])[0] for text in TEXTS] * 30, abs=0.02)


def test_the_cpu_runs_8_bits_unless_told_otherwise(monkeypatch, sentiment, reference):
    monkeypatch.delenv("CTVAE_REFERENCE", raising=False)
    assert isinstance(choose_networks(torch.device("cpu")), Tuned)
    monkeypatch.setenv("CTVAE_REFERENCE", "1")
    assert isinstance(choose_networks(torch.device("cpu")), Reference)
    assert sentiment.id != reference.id  # they must not share cached results


def test_scorer_embedder_and_critic_agree(tuned, reference):
    assert tuned.grades(TEXTS) == pytest.approx(reference.grades(TEXTS), abs=0.15)
    assert torch.cosine_similarity(tuned.embedder(TEXTS), reference.embedder(TEXTS)).mean() > 0.99
    for claim in ("Porto won.", "Porto lost."):
        assert tuned.critic(TEXTS[3], claim) == pytest.approx(reference.critic(TEXTS[3], claim), abs=0.1)


@pytest.mark.parametrize("text", TEXTS)
def test_editors_agree(tuned, reference, text):
    z_s = reference.z_s_at(reference.encode(text).z_f, 3 if "love" not in text else -3)
    tuned, plain = (dict(model.decode("editor", z_s, text, False, 10, WIDE, 0)) for model in (tuned, reference))
    shared = tuned.keys() & plain.keys()
    assert max(plain, key=plain.get) in shared
    assert len(shared) >= 6
    assert np.mean([abs(tuned[draft] - plain[draft]) for draft in shared]) < 0.4


def test_guessing_saves_passes_and_changes_no_likelihood(tuned, monkeypatch):
    text = "The rude man at the counter handed us the menu and went back to the kitchen to fetch the bread."
    z_s, network, passes = tuned.z_s_at(tuned.encode(text).z_f, 3), tuned.editor.network, []
    decode = network.decode
    monkeypatch.setattr(network, "decode", lambda *inputs: passes.append(1) or decode(*inputs))
    monkeypatch.setattr(network, "guesses", True)
    guessed, few = dict(tuned.decode("editor", z_s, text, False, 10, CLOSE, 0)), len(passes)
    monkeypatch.setattr(network, "guesses", False)
    stepped = dict(tuned.decode("editor", z_s, text, False, 10, CLOSE, 0))
    assert few < 0.75 * (len(passes) - few)
    best = max(stepped, key=stepped.get)
    assert guessed[best] == pytest.approx(stepped[best], abs=0.25)


@pytest.mark.parametrize("signed", [True, False])
def test_a_row_of_a_product_does_not_depend_on_the_others(monkeypatch, signed):
    Portable()  # starts the threads
    if signed and not graph.signed_weights_are_exact():
        pytest.skip("this CPU uses unsigned weights")
    monkeypatch.setattr(graph, "signed_weights_are_exact", lambda: signed)
    weight, rows = torch.randn(2, 48, 64, generator=torch.Generator().manual_seed(0))
    rows[1] *= 1000
    rows[2] = 0
    built = graph.Graph(SimpleNamespace(), 1, 1e-5)
    multiply = built.compile([built.product(built.input(2), weight)])
    (together,), (alone,) = multiply(rows.numpy()), multiply(rows[:1].numpy())
    assert (together[0] == alone[0]).all()
    assert (together[2] == 0).all()
    assert alone[0] == pytest.approx((weight @ rows[0]).numpy(), abs=0.3)


def test_explaining_measures_every_candidate_and_changes_no_choice(sentiment):
    (plain,), (explained,) = (rewrite_sentence(sentiment, TEXTS[0], [3], Options(explain=e)) for e in (False, True))
    assert (plain.text, plain.achieved_grade) == (explained.text, explained.achieved_grade)
    assert len(explained.candidates) > 3
    assert all(found.rejected or None not in (found.grade, found.similarity) for found in explained.candidates)


def test_offered_work_is_done_once_by_an_idle_lane_or_else_by_its_owner():
    def job(wait):
        begun, threads = threading.Event(), []
        offered = Offered(lambda: (threads.append(threading.current_thread()), begun.set(), "done")[-1])
        assert not wait or begun.wait(60)
        return offered.result(), [thread is threading.current_thread() for thread in threads]

    with Lanes(1) as one, Lanes(2) as two:
        assert one.submit(job, False).result() == job(False) == ("done", [True])
        assert two.submit(job, True).result() == ("done", [False])


@pytest.mark.parametrize("cores", [1, 3])
def test_a_batch_gives_what_its_jobs_give_alone(monkeypatch, cores):
    threads, sizes, run = torch.get_num_threads(), set(), native._Packed.run
    monkeypatch.setattr(
        native._Packed, "run", lambda self, parts, helped: sizes.add(len(parts)) or run(self, parts, helped)
    )
    try:
        engine = Engine({"sentiment": find_checkpoints()["sentiment"]}, "cpu", cores)
    finally:
        torch.set_num_threads(threads)
    jobs = [Rewrite("sentiment", text, (-2.0, 3.0), Options()) for text in TEXTS]
    *results, failed = engine.run([*jobs, Score("absent", "Fine.")])
    assert results == [engine.run([job])[0] for job in jobs]
    assert results == [rewrite_sentence(engine.models["sentiment"], text, (-2.0, 3.0), Options()) for text in TEXTS]
    assert isinstance(failed, KeyError)
    assert not best_kernel() or max(sizes) > 1  # they did share passes


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu(reference):
    model = AttributeModel(SHIPPED / "sentiment", choose_networks(torch.device("cuda")))
    assert model.grades(TEXTS) == pytest.approx(reference.grades(TEXTS), abs=0.3)
    assert rewrite_sentence(model, TEXTS[0], [3], Options())[0].achieved_grade > 2

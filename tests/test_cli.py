import pytest
from conftest import free_port, run_ctvae


def test_rewrite_prints_what_the_service_answers(rewrite):
    text = "The food was bad."
    done = run_ctvae("rewrite", "-", "--attribute", "Sentiment", "--grade", 3, stdin=text + "\n")
    assert (done.stdout, done.stderr) == (rewrite(text, 3)["text"] + "\n", "")


def test_variants_prints_a_line_for_each_grade():
    done = run_ctvae("variants", "I can't come.", "--attribute", "formality")
    assert [line.split("\t")[0] for line in done.stdout.splitlines()] == ["-3", "-2", "-1", "+0", "+1", "+2", "+3"]


def test_generate_takes_a_negative_grade():
    done = run_ctvae("generate", "--attribute", "sentiment", "--grade", -2, "--count", 2)
    assert len(done.stdout.splitlines()) == 2


def test_a_mistake_is_one_line_on_stderr():
    done = run_ctvae("rewrite", "Hi.", "--attribute", "mood", "--grade", 1)
    assert done.returncode == 1
    assert done.stderr == "error: unknown attribute 'mood'; choose from formality, sentiment, toxicity\n"


@pytest.mark.parametrize("command", [["serve", "--port"], ["generate", "--attribute=sentiment", "--grade=1", "--seed"]])
def test_a_base_model_that_cannot_be_fetched_is_named_with_the_way_out(tmp_path, command):
    done = run_ctvae(*command, free_port(), HF_HUB_CACHE=tmp_path, HF_HUB_OFFLINE=1)
    assert done.returncode == 1
    assert "cannot load the base model sentence-transformers/all-MiniLM-L6-v2" in done.stderr
    assert "CTVAE_BASE_MODELS" in done.stderr
    assert "Traceback" not in done.stderr


def test_base_models_load_from_a_local_folder(tmp_path, sentiment):
    from huggingface_hub import try_to_load_from_cache

    shape = sentiment.architecture
    for name in (shape.scorer_base, shape.embedder_base, shape.editor_base, shape.critic_base):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).symlink_to(try_to_load_from_cache(name, "config.json").removesuffix("config.json"))
    offline = {"HF_HUB_CACHE": tmp_path / "empty", "HF_HUB_OFFLINE": 1, "CTVAE_BASE_MODELS": tmp_path}
    done = run_ctvae("rewrite", "Bad food.", "--attribute", "sentiment", "--grade", 3, "--json", **offline)
    assert f'"model":"{sentiment.id}"' in done.stdout

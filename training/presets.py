"""How much of each phase to run."""

from model.config import Architecture, Frozen


class Preset(Frozen):
    architecture: Architecture = Architecture()
    max_rows: int | None = None  # of each kind
    scorer_steps: int = 2000
    rescore_steps: int = 0  # further steps for the scorer of the checkpoint that a run starts from
    vae_steps: int = 2000
    flow_steps: int = 1500
    editor_steps: int = 3000
    verdict_share: float = 0.6  # of the editor's examples, at most; the rest keep it from forgetting
    batch_size: int = 32
    vocabulary: int = 5000  # the GRU's
    kl_weight: float = 0.25  # Eq. 17's, reached by annealing; at 1 the GRU ignores most of z_s
    graded: bool = True  # supervise z_s and z_a with grades, not two classes
    beta: float = 1.0  # Eq. 18's weight on the attribute
    alpha: float = 0.0  # Eq. 18's weight on the KL term, here that of z_f's batch moments from the prior
    min_similarity: float | None = None  # None: calibrate it


PRESETS = {
    "default": Preset(),
    "quick": Preset(scorer_steps=400, vae_steps=300, flow_steps=800, editor_steps=400, vocabulary=3000),
    "tiny": Preset(
        architecture=Architecture(
            scorer_base="sentence-transformers/all-MiniLM-L6-v2", scorer_rank=8, editor_rank=4, gru_hidden=128
        ),
        max_rows=300,
        scorer_steps=120,
        vae_steps=150,
        flow_steps=200,
        editor_steps=40,
        batch_size=16,
        vocabulary=1500,
    ),
    "paper": Preset(
        architecture=Architecture(
            embedder_base="google-bert/bert-base-uncased",
            editor_base=None,
            critic_base=None,
            encode_with_scorer=False,
            latent_size=256,
            posterior_hidden=200,
        ),
        vae_steps=12000,
        flow_steps=4000,
        vocabulary=10000,
        graded=False,
        beta=10,
        alpha=10,
        min_similarity=0.71,
    ),
}

"""Where a rewrite's time goes, and how much work its networks do, measured in this process."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from model.catalog import find_checkpoints
from model.engine import Engine
from model.jobs import Options, Rewrite
from model.tuned.bart import TunedBart


def measure_steps(requests: Sequence[tuple[str, float]], device: str) -> dict[str, float]:
    """Means for a request."""
    engine = Engine({"sentiment": find_checkpoints()["sentiment"]}, device)
    engine.warm_up()
    model, totals = engine.models["sentiment"], Counter[str]()

    def watch(owner: Any, method: str, name: str, counts_tokens: bool = False) -> None:
        original: Callable[..., Any] = getattr(owner, method)

        def watched(*arguments: Any) -> Any:
            started = time.perf_counter()
            result = original(*arguments)
            totals[f"{name}, ms"] += 1000 * (time.perf_counter() - started)
            if counts_tokens:
                embedded, mask = arguments[:2]
                totals[f"{name}, tokens"] += int(mask.sum()) if embedded.ndim == 3 else len(embedded)
                totals[f"{name}, passes"] += 1
            return result

        setattr(owner, method, watched)

    watch(engine, "run", "all")
    watch(model, "encode", "1 encode")
    watch(model, "z_s_at", "2 set the grade")
    watch(model.vae.flow, "inverse", "3 invert")
    watch(model, "decode", "4 decode")
    if model.editor and model.critic and isinstance(model.editor.network, TunedBart):
        watch(model.editor.network, "encode", "network: editor's encoder", True)
        watch(model.editor.network, "decode", "network: editor's decoder", True)
        parts = {name: getattr(model, name) for name in ("scorer", "embedder", "critic", "reviewer")}
        for name, part in parts.items():
            watch(part.network, "run", f"network: {name}", True)
    for text, grade in requests:
        engine.run([Rewrite("sentiment", text, (grade,), Options())])
    totals["2 set the grade, ms"] -= totals["3 invert, ms"]
    totals["5 select, ms"] = totals["all, ms"] - sum(value for name, value in totals.items() if name[0].isdigit())
    return {name: total / len(requests) for name, total in sorted(totals.items())}

"""Refreshes the rewrites that the model cards' reading figures rest on, and counts their labels.

Usage: python benchmarks/reading.py ATTRIBUTE [URL]

With a service's URL, every input is rewritten again. A rewrite that changed loses its label.
"""

import json
import sys
from collections import Counter
from pathlib import Path

import httpx


def main(attribute: str, url: str | None = None) -> None:
    path = Path(__file__).with_name("reading") / f"{attribute}.jsonl"
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    if url:
        for row in rows:
            request = {"text": row["text"], "attribute": attribute, "grade": row["grade"]}
            result = httpx.post(f"{url}/rewrite", json=request, timeout=120).raise_for_status().json()
            if result["text"] != row.get("rewrite"):
                row |= {"rewrite": result["text"], "status": result["status"], "label": None}
        path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
    for label, count in Counter(row.get("label") or "unlabelled" for row in rows).most_common():
        print(f"{count:4} {label}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])

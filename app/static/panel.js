// A card that shows the answer to the latest request, and never a late answer to an earlier one.

export class Panel {
  #running = null;
  #asked = null; // the request being answered, or the one whose answer is shown

  constructor(section) {
    this.section = section;
    this.progress = section.querySelector(".progress");
    this.problem = section.querySelector(".problem");
    this.content = section.querySelector(".content");
  }

  /** Whether the panel shows, or is fetching, the answer to this request. */
  answers(body) {
    return this.#asked === JSON.stringify(body);
  }

  /** Drops work and dims the content, unless they belong to this request. */
  expect(body) {
    if (this.answers(body)) return;
    this.#running?.abort();
    this.#asked = null;
    this.problem.textContent = "";
    if (this.content.hasChildNodes()) this.#enter("stale", "Out of date");
    else this.#enter("idle");
  }

  /** Shows the elements that `load(signal)` resolves to, or its error. Resolves to whether it showed the elements. */
  async show(body, load) {
    this.#running?.abort();
    const { signal } = (this.#running = new AbortController());
    this.#asked = JSON.stringify(body);
    this.problem.textContent = "";
    this.#enter("busy", "Rewriting…");
    const outcome = await load(signal).catch((error) => error);
    if (signal.aborted) return false;
    const failed = outcome instanceof Error;
    this.content.replaceChildren(...(failed ? [] : outcome));
    this.#enter(failed ? "failed" : "done");
    if (failed) {
      this.#asked = null;
      this.problem.textContent = outcome.message + (outcome.retryAfter ? ". Try again shortly." : "");
    }
    return !failed;
  }

  #enter(state, progress = "") {
    this.section.dataset.state = state;
    this.progress.textContent = progress;
  }
}

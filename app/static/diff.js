// Which words differ between two texts.

const TOKEN = /[\p{L}\p{N}][\p{L}\p{N}\p{M}]*(?:['’]\p{L}+)*|\S/gu;
const MAX_CELLS = 40e6; // 80 MB; prose at the service's length limit needs about half of it

/** For each token of `a` and of `b`, whether it is in their longest common subsequence. */
function common(a, b) {
  const width = b.length + 1;
  const table = new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      const cell = i * width + j;
      table[cell] = a[i] === b[j] ? table[cell + width + 1] + 1 : Math.max(table[cell + width], table[cell + 1]);
    }
  }
  const kept = [a.map(() => false), b.map(() => false)];
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i] === b[j]) kept[0][i++] = kept[1][j++] = true;
    else if (table[(i + 1) * width + j] >= table[i * width + j + 1]) i++;
    else j++;
  }
  return kept;
}

/** The text cut into runs that are kept (even places) and changed (odd places). */
function runs(text, tokens, kept) {
  const cuts = [0];
  tokens.forEach((token, place) => {
    if (kept[place]) return;
    if (place === 0 || kept[place - 1]) cuts.push(token.index);
    if (place === tokens.length - 1 || kept[place + 1]) cuts.push(token.index + token[0].length);
  });
  return cuts.map((cut, place) => text.slice(cut, cuts[place + 1]));
}

/** The runs of `before` and of `after`. Texts too large to compare come back as one kept run each. */
export function diff(before, after) {
  const [a, b] = [before, after].map((text) => [...text.matchAll(TOKEN)]);
  if (before === after || a.length * b.length > MAX_CELLS) return [[before], [after]];
  const kept = common(...[a, b].map((tokens) => tokens.map((token) => token[0])));
  return [runs(before, a, kept[0]), runs(after, b, kept[1])];
}

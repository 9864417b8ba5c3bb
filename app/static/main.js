// Reads the form and wires it to the service.

import { call, curl } from "./api.js";
import { Panel } from "./panel.js";
import { attributeChoice, ladderView, resultView, signed } from "./view.js";

const SHORT_TEXT = 300; // characters; a longer text's ladder is slow, so it waits to be asked for
const EXAMPLES = new Map([
  ["sentiment", { text: "The waiter at Luigi's was rude and the $24 pasta was cold.", grade: 3 }],
  ["formality", { text: "pls cancel my membership im movin away end of oct thx", grade: 2 }],
  ["toxicity", { text: "Fix the damn invoice, you idiot.", grade: -1.5 }],
]);

const byId = (id) => document.getElementById(id);
const [form, text, grade] = ["request", "text", "grade"].map(byId);
const result = new Panel(byId("result"));
const ladder = new Panel(byId("ladder"));
let attributes = [];
let attribute = null;
let key = "";
let reconnection;
let sliding;

function variantsRequest() {
  const keep = byId("keep").value.split("\n").map((line) => line.trim()).filter(Boolean);
  return {
    text: text.value,
    attribute: attribute.name,
    ...(byId("tone").checked && { mode: "tone" }),
    ...(keep.length > 0 && { keep }),
  };
}

const rewriteRequest = () => ({ ...variantsRequest(), grade: grade.valueAsNumber });

/** As `call`, with the key, and asking for another if it is refused. */
async function ask(route, body, signal) {
  try {
    return await call(route, { body, key, signal });
  } catch (error) {
    if (error.status === 401) {
      byId("key-form").hidden = false;
      byId("key-error").textContent = key ? "That key was not accepted." : "";
      byId("key").focus();
    }
    throw error;
  }
}

function showLadder() {
  const body = variantsRequest();
  if (!form.reportValidity() || ladder.answers(body)) return;
  ladder.show(body, async (signal) => ladderView(body.text, (await ask("variants", body, signal)).variants, attribute));
}

async function rewrite() {
  clearTimeout(sliding);
  const body = rewriteRequest();
  const shown = await result.show(body, async (signal) => resultView(body.text, await ask("rewrite", body, signal), attribute));
  if (shown && body.text.length <= SHORT_TEXT) showLadder();
}

/** Brings everything that follows from the form up to date. */
function refresh() {
  if (!attribute) return;
  const { min_grade: min, max_grade: max, low, middle, high } = attribute;
  const value = signed(grade.valueAsNumber);
  const meaning = { [min]: low, 0: middle, [max]: high }[grade.value];
  byId("grade-value").textContent = value;
  grade.setAttribute("aria-valuetext", meaning ? `${value}, ${meaning}` : value);
  byId("curl").textContent = curl("rewrite", rewriteRequest(), key !== "");
  byId("copied").textContent = "";
  result.expect(rewriteRequest());
  ladder.expect(variantsRequest());
}

function choose(chosen) {
  const untouched = text.value === "" || text.value === EXAMPLES.get(attribute?.name)?.text;
  const example = EXAMPLES.get(chosen.name);
  attribute = chosen;
  if (untouched && example) text.value = example.text;
  Object.assign(grade, { min: chosen.min_grade, max: chosen.max_grade, value: example?.grade ?? 0 });
  byId("low").textContent = `${signed(chosen.min_grade)} ${chosen.low}`;
  byId("middle").textContent = chosen.middle;
  byId("high").textContent = `${chosen.high} ${signed(chosen.max_grade)}`;
  byId("ceiling").textContent = chosen.ceiling ? "This grade is a ceiling: text is only ever lowered to it." : "";
}

function offerAttributes() {
  byId("attributes").replaceChildren(...attributes.map(attributeChoice));
  const place = Math.max(0, attributes.findIndex(({ name }) => name === "sentiment"));
  byId("attributes").querySelectorAll("input")[place].checked = true;
  choose(attributes[place]);
  for (const id of ["grade", "submit", "climb"]) byId(id).disabled = false;
}

/** Fetches the attributes, waiting for a service that is starting. */
async function connect() {
  clearTimeout(reconnection);
  try {
    ({ attributes } = await ask("attributes"));
  } catch (error) {
    const wantsKey = error.status === 401;
    byId("connection").textContent = wantsKey ? "" : `Waiting for the service: ${error.message}`;
    if (!wantsKey) reconnection = setTimeout(connect, 1000 * (error.retryAfter || 3));
    return;
  }
  byId("connection").textContent = "";
  if (!byId("key-form").hidden) text.focus();
  byId("key-form").hidden = true;
  if (!attribute) offerAttributes();
  refresh();
}

form.addEventListener("input", ({ target }) => {
  clearTimeout(sliding);
  if (target.name === "attribute") choose(attributes.find(({ name }) => name === target.value));
  refresh();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!attribute) return;
  rewrite();
  byId("result").scrollIntoView({ block: "nearest" }); // on a phone it is below the form
});
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  form.requestSubmit();
});
grade.addEventListener("change", () => {
  clearTimeout(sliding);
  if (text.value.trim()) sliding = setTimeout(rewrite, 300); // a held arrow key is one request
});
byId("climb").addEventListener("click", showLadder);
byId("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  key = byId("key").value.trim();
  byId("key-error").textContent = "";
  connect();
});
byId("copy").addEventListener("click", async () => {
  try {
    await navigator.clipboard.writeText(byId("curl").textContent);
    byId("copied").textContent = "Copied";
  } catch {
    // Browsers offer the clipboard only over HTTPS and on localhost.
    getSelection().selectAllChildren(byId("curl"));
    byId("copied").textContent = "Selected, ready to copy";
  }
});

connect();

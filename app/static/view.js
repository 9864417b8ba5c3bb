// Turns answers into elements. Strings only ever become text nodes, and the page's CSP refuses any other way.

import { diff } from "./diff.js";

const REASONS = {
  grade_not_reached: "No faithful rewrite reached this grade, so this is the nearest.",
  no_faithful_candidate: "Every rewrite of a sentence lost or changed something, so it is left as it was.",
  unsupported_text: "The model cannot rewrite this text, which may not be English.",
};

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

export function signed(grade) {
  const size = Number(Math.abs(grade).toFixed(1));
  return size === 0 ? "0" : `${grade < 0 ? "−" : "+"}${size}`;
}

const marked = (runs, tag) => runs.map((run, place) => (place % 2 ? element(tag, "", run) : run));
const badge = (status) => element("span", `badge ${status}`, status);
const figure = (name, value) => element("div", "", element("dt", "", name), element("dd", "", value));

export function attributeChoice({ name }) {
  const radio = Object.assign(document.createElement("input"), { type: "radio", name: "attribute", value: name });
  return element("label", "", radio, element("span", "", name));
}

function missNotice({ status, reason }, { ceiling, high }) {
  if (status !== "approximate") return [];
  const warning = ceiling ? ` It may still be ${high}.` : "";
  return [element("p", "notice", (REASONS[reason] ?? "The grade was missed.") + warning)];
}

export function resultView(source, result, attribute) {
  const [before, after] = diff(source, result.text);
  const figures = [
    figure("Source", signed(result.source_grade)),
    figure("Asked", signed(result.grade)),
    figure("Achieved", signed(result.achieved_grade)),
    figure("Similarity", result.similarity.toFixed(2)),
    figure("Status", badge(result.status)),
  ];
  return [
    element("p", "rewrite prose", ...marked(after, "mark")),
    ...(source === result.text ? [] : [element("p", "source prose", ...marked(before, "del"))]),
    ...missNotice(result, attribute),
    element("dl", "", ...figures),
  ];
}

/** The scale, with a ring at the asked grade and a dot at the achieved one. */
function gauge(result, { min_grade: min, max_grade: max }) {
  const node = element("span", "gauge");
  const share = (grade) => `${Math.min(1, Math.max(0, (grade - min) / (max - min))) * 100}%`;
  node.style.setProperty("--asked", share(result.grade));
  node.style.setProperty("--achieved", share(result.achieved_grade));
  return node;
}

export function ladderView(source, variants, attribute) {
  const heading = (scope, name, text) => Object.assign(element("th", name, text), { scope });
  const rung = (result) => {
    const text = element("td", "prose", ...marked(diff(source, result.text)[1], "mark"));
    if (result.status === "approximate") text.append(" ", badge(result.status));
    const achieved = element("td", "", element("span", "achieved", signed(result.achieved_grade), gauge(result, attribute)));
    return element("tr", "", heading("row", "", signed(result.grade)), achieved, text);
  };
  const head = element("tr", "", heading("col", "ring", "Asked"), heading("col", "dot", "Achieved"), heading("col", "", "Text"));
  return [
    element("table", "", element("thead", "", head), element("tbody", "", ...variants.map(rung))),
    element("p", "hint", "These are chosen together so that they rise, so one may differ from the single rewrite."),
  ];
}

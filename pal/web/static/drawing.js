// Drawing sentences with their chunks. Text goes in as text nodes only, never as markup.

import { ways } from "./direction.js";
import { palette } from "./palette.js";
import { overlap, within } from "./passage.js";

export const $ = (id) => document.getElementById(id);
export const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

export function button(className, onClick, ...children) {
  const node = element("button", className, ...children);
  node.type = "button";
  node.addEventListener("click", onClick);
  return node;
}

// Only if it differs, so that a screen reader does not say it again.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

let colours = [];

// A type that the settings do not list is grey.
export function paint(node, type, types) {
  if (colours.length !== types.length) colours = palette(types.length);
  const { rgb, isLight } = colours[types.indexOf(type)] ?? { rgb: [93, 104, 121] };
  node.style.setProperty("--type", `rgb(${rgb})`);
  node.style.setProperty("--on-type", isLight ? "#000" : "#fff");
  node.classList.toggle("light", Boolean(isLight));
  return node;
}

// Tokens stay inline, so that the browser wraps lines and orders right-to-left text itself. A token
// is drawn in pieces where a mark or the selection cuts it. Each piece has its start and its end.
export function drawLine(passage, number, { marks, types, selection = null, doubts = [], found = null }) {
  const line = passage.lines[number];
  const own = within(marks, passage.stretch(number));
  const cuts = [...own, selection, found].filter(Boolean).flatMap(([start, end]) => [start, end]);
  const parts = [];
  let chunk = null;
  passage.tokens(number).forEach((token, index) => {
    for (const [start, end, text] of pieces(token, cuts)) {
      const [mark] = within(own, [start, end]);
      const isInside = (stretch) => stretch && overlap(stretch, [start, end]);
      if (start === token[0] && line.spaced[index] === "1") {
        const isAcross = (stretch) => isInside(stretch) && stretch[0] < start;
        const look = isAcross(selection) ? "selected" : [...doubts, found].some(isAcross) && "lit";
        (chunk?.mark === mark && mark ? chunk.parts : parts).push(look ? element("span", look, " ") : " ");
      }
      if (mark && chunk?.mark !== mark) parts.push((chunk = { mark, parts: [], words: [] }));
      const piece = element("span", "token", text);
      Object.assign(piece.dataset, { start, end });
      if (isInside(selection)) piece.classList.add("selected");
      if (doubts.some(isInside)) piece.classList.add("disputed");
      if (isInside(found)) piece.classList.add("found");
      (mark ? chunk.parts : parts).push(piece);
      if (mark) chunk.words.push(text);
    }
  });
  const end = passage.starts[number + 1];
  return parts.map((part) => (part.mark ? drawChunk(part, types, part.mark[1] <= end) : part));
}

function drawChunk({ mark: [start, , type], parts, words }, types, isEnd) {
  const label = isEnd && element("bdi", "label", type);
  if (label) label.dataset.chunk = start;
  // The label takes the direction of its words, so that it stays beside them.
  const own = ways(words);
  const way = new Set(own).size > 1 ? "mixed" : own.length ? (own[0] ? "rtl" : "ltr") : "";
  return paint(element("mark", `chunk ${way}`, ...parts, label), type, types);
}

function* pieces([start, end, text], cuts) {
  const inner = [...new Set(cuts.filter((cut) => start < cut && cut < end))].sort((a, b) => a - b);
  if (!inner.length) return yield [start, end, text];
  const characters = [...text];
  let from = start;
  for (const to of [...inner, end]) {
    yield [from, to, characters.slice(from - start, to - start).join("")];
    from = to;
  }
}

// A document's name and its other fields.
export function drawFields({ fields }) {
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  return Object.entries(fields).map(([name, value]) => {
    const field = element("span", "field", element("bdi", "", name), ": ", element("bdi", "", text(value)));
    field.title = text(value).slice(0, 1000);
    return field;
  });
}

export function drawFlags(line) {
  return (line.flags ?? []).map(({ annotator, note }) =>
    element("span", "flag", "⚑ ", element("bdi", "", annotator), note && ": ", element("bdi", "", note)),
  );
}

// Drawing sentences with their chunks. Text goes in as text nodes only, never as markup.

import { directionOf, ways } from "./direction.js";
import { palette } from "./palette.js";
import { overlap, Passage, sorted, within } from "./passage.js";
import { tagger } from "./tags.js";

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
// Of two marks that cross, the later is drawn in two parts.
export function drawLine(passage, number, { marks, types, tags, selection = null, chosen = null, doubts = [], found = null }) {
  const line = passage.lines[number];
  const own = within(marks, passage.stretch(number));
  const cuts = [...own, selection, found].filter(Boolean).flatMap(([start, end]) => [start, end]);
  const open = [{ parts: [], words: [] }]; // the line, and the chunks around the latest piece
  passage.tokens(number).forEach((token, index) => {
    for (const [start, end, text] of pieces(token, cuts)) {
      const around = within(own, [start, end]);
      const isInside = (stretch) => stretch && overlap(stretch, [start, end]);
      const ended = open.findIndex((chunk, depth) => depth && chunk.mark !== around[depth - 1]);
      if (ended > 0) open.length = ended;
      if (start === token[0] && line.spaced[index] === "1") {
        const isAcross = (stretch) => isInside(stretch) && stretch[0] < start;
        const look = isAcross(selection) ? "selected" : [...doubts, found].some(isAcross) && "lit";
        open.at(-1).parts.push(look ? element("span", look, " ") : " ");
      }
      for (const mark of around.slice(open.length - 1)) {
        open.push({ mark, parts: [], words: [], height: 0 });
        open.at(-2).parts.push(open.at(-1));
      }
      const piece = element("span", "token", text);
      Object.assign(piece.dataset, { start, end });
      if (isInside(selection)) piece.classList.add("selected");
      if (doubts.some(isInside)) piece.classList.add("disputed");
      if (isInside(found)) piece.classList.add("found");
      open.at(-1).parts.push(piece);
      open.forEach((chunk, depth) => Object.assign(chunk, { end, height: Math.max(chunk.height, open.length - 1 - depth) }).words.push(text));
    }
  });
  return drawParts(open[0], { types, tags, chosen });
}

const drawParts = ({ parts }, options) => parts.map((part) => (part.mark ? drawChunk(part, options) : part));

function drawChunk(chunk, options) {
  const { mark, words, end, height } = chunk;
  const { types, tags, chosen } = options;
  const chip = ({ kind, text, title }) => Object.assign(element("bdi", `chip ${kind}`, text), title && { title });
  const signs = mark[1] <= end ? [element("bdi", "label", mark[2]), ...tags(mark).map(chip)] : [];
  for (const sign of signs) sign.dataset.mark = JSON.stringify(mark.slice(0, 3));
  // The label takes the direction of its words, so that it stays beside them.
  const own = ways(words);
  const way = new Set(own).size > 1 ? "mixed" : own.length ? (own[0] ? "rtl" : "ltr") : "";
  const node = element("mark", `chunk ${way}${mark === chosen ? " chosen" : ""}`, ...drawParts(chunk, options), ...signs);
  node.style.setProperty("--height", Math.min(height, 3));
  return paint(node, mark[2], types);
}

// A sentence by itself, for a list.
export function drawExcerpt({ project: { types, language }, menu }, line, { marks = line.marks, found = null } = {}) {
  const [passage, inOrder] = [new Passage([line]), sorted(marks)];
  const node = element("p", "excerpt", ...drawLine(passage, 0, { marks: inOrder, types, tags: tagger(inOrder, passage, menu), found }));
  node.dir = directionOf(line.tokens, language);
  return node;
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
  return (line.flags ?? []).map(({ annotator, note, withheld }) =>
    element("span", "flag", "⚑ ", element("bdi", "", annotator), note && ": ", element("bdi", "", note), withheld && " (with a note)"),
  );
}

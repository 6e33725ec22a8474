// A sheet on the screen. Its text is in blocks, and only those near the view are drawn, so that a
// novel scrolls as lightly as a note.

import { directionOf } from "./direction.js";
import { drawLine, element } from "./drawing.js";
import { within } from "./passage.js";
import { partInView, showFrom } from "./seen.js";
import { tagger } from "./tags.js";

const LINES_IN_BLOCK = 25; // it goes on to the end of the paragraph, or to three times as many

export class Surface {
  // `describe(number)` gives a line's classes, and `isShown(number)` whether to draw it at all.
  constructor(container, scroller, sheet, { types, language, describe, doubts, isShown = () => true }) {
    Object.assign(this, { container, scroller, sheet, types, language, describe, doubts, isShown });
    this.drawn = new Map(); // each line's element, and what it shows
    this.blocks = [];
    sheet.lines.forEach((line, number) => {
      if (!isShown(number)) return;
      const size = this.blocks.at(-1)?.numbers.length ?? Infinity;
      if (size >= LINES_IN_BLOCK * (line.lead.includes("\n") ? 1 : 3)) {
        this.blocks.push({ numbers: [], node: element("div", "block"), isDrawn: false });
      }
      this.blocks.at(-1).numbers.push(number);
    });
    container.replaceChildren(...this.blocks.map((block) => block.node));
    if (this.blocks.length < 4) return void this.blocks.forEach((block) => this.drawBlock(block));
    const style = getComputedStyle(container);
    const inRow = container.clientWidth / (0.62 * parseFloat(style.fontSize));
    const byNode = new Map(this.blocks.map((block) => [block.node, block]));
    const follow = (entries) => {
      for (const entry of entries) this[entry.isIntersecting ? "drawBlock" : "clearBlock"](byNode.get(entry.target));
    };
    this.observer = new IntersectionObserver(follow, { root: scroller, rootMargin: "1200px 0px" });
    for (const { numbers, node } of this.blocks) {
      const width = sheet.passage.starts[numbers.at(-1) + 1] - sheet.passage.starts[numbers[0]];
      const breaks = numbers.filter((number) => sheet.lines[number].lead.includes("\n")).length;
      node.style.height = `${Math.ceil(width / inRow + 0.7 * breaks) * parseFloat(style.lineHeight)}px`;
      this.observer.observe(node);
    }
  }

  close() {
    this.observer?.disconnect();
  }

  drawBlock(block) {
    if (block.isDrawn) return;
    const { lines } = this.sheet;
    const paragraphs = [];
    for (const number of block.numbers) {
      const { lead } = lines[number];
      if (!paragraphs.length || lead.includes("\n")) paragraphs.push({ numbers: [], lead });
      paragraphs.at(-1).numbers.push(number);
    }
    const drawParagraph = ({ numbers, lead }) => {
      const node = element("p", lead.length > 1 ? "apart" : "");
      node.dir = directionOf(numbers.flatMap((number) => lines[number].tokens), this.language);
      for (const number of numbers) {
        const own = element("span");
        own.dataset.line = number;
        this.drawn.set(number, { node: own });
        node.append(number === numbers[0] ? "" : lines[number].lead, own);
        this.redraw(number);
      }
      return node;
    };
    block.node.replaceChildren(...paragraphs.map(drawParagraph));
    block.node.style.height = "";
    block.isDrawn = true;
  }

  clearBlock(block) {
    if (!block.isDrawn) return;
    block.node.style.height = `${block.node.getBoundingClientRect().height}px`;
    block.node.replaceChildren();
    block.isDrawn = false;
    for (const number of block.numbers) this.drawn.delete(number);
  }

  // Bring what is drawn up to date.
  refresh() {
    for (const number of this.drawn.keys()) this.redraw(number);
  }

  redraw(number) {
    const { editor, passage, lines } = this.sheet;
    const stretch = passage.stretch(number);
    const target = editor.target;
    const [selection = null] = within(editor.stretch ? [editor.stretch] : [], stretch);
    const state = { marks: within(editor.marks, stretch), selection, doubts: this.doubts(number) };
    const entry = this.drawn.get(number);
    const [tags, chosen] = [tagger(editor.marks, passage, this.sheet.menu, editor), editor.chosen];
    const key = JSON.stringify([state, state.marks.map(tags), state.marks.indexOf(chosen), lines[number].version, selection && target]);
    const className = `line ${this.describe(number)}${lines[number].flags ? " flagged" : ""}`;
    if (entry.node.className !== className) entry.node.className = className;
    if (entry.key === key) return;
    entry.key = key;
    entry.node.replaceChildren(...drawLine(passage, number, { ...state, tags, chosen, types: this.types }));
  }

  // The piece of a token at an offset, which is drawn if it was not.
  pieceAt(offset) {
    const number = this.sheet.passage.lineAt(offset);
    const block = this.blocks.find(({ numbers }) => numbers.includes(number));
    if (!block) return null;
    this.drawBlock(block);
    return [...this.drawn.get(number).node.querySelectorAll(".token")].find((piece) => piece.dataset.end > offset);
  }

  reveal(offset, block = "nearest") {
    this.pieceAt(offset)?.scrollIntoView({ block });
  }

  isRightToLeft(offset) {
    return this.pieceAt(offset)?.closest("p").dir === "rtl";
  }

  // Whether any of a line is in view.
  shows(number) {
    const [view, box] = [this.scroller, this.drawn.get(number)?.node].map((node) => node?.getBoundingClientRect());
    return Boolean(box) && box.top < view.bottom && box.bottom > view.top;
  }

  // Take note of what is in view just now.
  look(seen) {
    const { sheet } = this;
    for (const [number, { node }] of this.drawn) {
      const part = partInView(node, this.scroller, sheet.passage.stretch(number));
      if (part) seen.add(sheet.lines[number].id, sheet.stateOf(number), part);
    }
  }

  // Scroll to an offset in a line, from which it is still to be read.
  showFrom(number, offset) {
    this.pieceAt(this.sheet.passage.starts[number]);
    showFrom(this.drawn.get(number).node, this.sheet.passage.starts[number] + offset);
  }

  // The lines whose ends are in view.
  visible() {
    const view = this.scroller.getBoundingClientRect();
    const isIn = (box) => box.bottom <= view.bottom && box.bottom > view.top;
    return [...this.drawn].filter(([, { node }]) => isIn(node.getBoundingClientRect())).map(([number]) => number);
  }

  // The offset of the letter nearest to a point of the screen, and how far away that is.
  nearest(x, y) {
    const gap = (value, low, high) => Math.max(low - value, value - high, 0);
    const distance = (box) => gap(x, box.left, box.right) + 100 * gap(y, box.top, box.bottom);
    const closest = (items, boxesOf) => {
      const distances = items.map((item) => Math.min(...[...boxesOf(item)].map(distance)));
      const least = distances.reduce((a, b) => Math.min(a, b), Infinity);
      return [items[distances.indexOf(least)], least];
    };
    const [line] = closest([...this.drawn.values()], ({ node }) => node.getClientRects());
    const [piece] = closest([...(line?.node.querySelectorAll(".token") ?? [])], (node) => node.getClientRects());
    if (!piece) return null;
    const letters = [];
    let [at, offset] = [0, Number(piece.dataset.start)];
    for (const character of piece.textContent) {
      const range = new Range();
      range.setStart(piece.firstChild, at);
      range.setEnd(piece.firstChild, (at += character.length));
      if (character !== " ") letters.push({ range, offset: offset++ });
    }
    const [letter] = closest(letters, ({ range }) => range.getClientRects());
    const boxes = [...piece.getClientRects()];
    const away = Math.min(...boxes.map((box) => Math.max(gap(x, box.left, box.right), gap(y, box.top, box.bottom))));
    return { offset: letter?.offset ?? Number(piece.dataset.start), away };
  }

  // The offset in the row above or below.
  across(offset, direction) {
    const box = this.pieceAt(offset).getBoundingClientRect();
    const height = parseFloat(getComputedStyle(this.container).lineHeight);
    const [x, y] = [(box.left + box.right) / 2, (box.top + box.bottom) / 2];
    return this.nearest(x, y + direction * height * 1.1)?.offset ?? offset;
  }
}

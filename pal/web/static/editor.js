// The span editor. A selection is a run of whole tokens, from its anchor to the cursor.

import { drawSentence } from "./sentence.js";

export class Editor {
  constructor(target, types, onChange) {
    Object.assign(this, { target, types, onChange, lastType: types[0], dragging: false });
    target.addEventListener("pointerdown", (event) => this.press(event));
    target.addEventListener("dblclick", () => this.mark(this.lastType));
    document.addEventListener("pointermove", (event) => this.drag(event));
    document.addEventListener("pointerup", () => (this.dragging = false));
  }

  open(task, spans = task.spans) {
    Object.assign(this, { task, spans, earlier: [] });
    this.anchor = this.cursor = task.disputed[0] ?? 0;
    this.draw();
  }

  get selection() {
    return [Math.min(this.anchor, this.cursor), Math.max(this.anchor, this.cursor) + 1];
  }

  get edited() {
    return JSON.stringify(this.spans) !== JSON.stringify(this.task.spans);
  }

  draw() {
    this.tokens = drawSentence(this.target, this.task, this.spans, this.types);
    this.moveTo(this.cursor, true);
  }

  moveTo(index, extend = false) {
    this.cursor = Math.min(Math.max(index, 0), this.tokens.length - 1);
    if (!extend) this.anchor = this.cursor;
    const [start, end] = this.selection;
    this.tokens.forEach((token, n) => token.classList.toggle("selected", start <= n && n < end));
    if (!this.dragging) this.tokens[this.cursor].scrollIntoView({ block: "nearest" });
  }

  // Changing chunks

  outsideSelection() {
    const [start, end] = this.selection;
    return this.spans.filter(([from, to]) => to <= start || end <= from);
  }

  mark(type) {
    this.lastType = type;
    this.change([...this.outsideSelection(), [...this.selection, type]].sort((a, b) => a[0] - b[0]));
  }

  remove() {
    this.change(this.outsideSelection());
  }

  change(spans) {
    if (JSON.stringify(spans) !== JSON.stringify(this.spans)) this.earlier.push(this.spans);
    this.anchor = this.cursor;
    this.show(spans);
  }

  // Returns whether there was an edit to undo.
  undo() {
    if (!this.earlier.length && !this.edited) return false;
    this.show(this.earlier.pop() ?? this.task.spans);
    return true;
  }

  show(spans) {
    this.spans = spans;
    this.draw();
    this.onChange();
  }

  // Keyboard. Returns whether the key was one that moves.

  navigate({ key, shiftKey }) {
    const right = getComputedStyle(this.target).direction === "rtl" ? -1 : 1;
    const goals = {
      ArrowRight: () => this.cursor + right,
      ArrowLeft: () => this.cursor - right,
      ArrowDown: () => this.onNextLine(1),
      ArrowUp: () => this.onNextLine(-1),
      Home: () => 0,
      End: () => Infinity,
    };
    if (key in goals) this.moveTo(goals[key](), shiftKey);
    return key in goals;
  }

  onNextLine(direction) {
    const box = this.tokens[this.cursor].getBoundingClientRect();
    const lineHeight = parseFloat(getComputedStyle(this.target).lineHeight);
    return this.nearest((box.left + box.right) / 2, (box.top + box.bottom) / 2 + direction * lineHeight);
  }

  nextChunk() {
    const span = this.spans.find(([start]) => start > this.cursor) ?? this.spans[0];
    if (span) this.select(span);
  }

  select([start, end]) {
    this.anchor = start;
    this.moveTo(end - 1, true);
  }

  // Mouse

  nearest(x, y) {
    const gap = (value, low, high) => Math.max(low - value, value - high, 0);
    const distance = (box) => gap(x, box.left, box.right) + 100 * gap(y, box.top, box.bottom);
    const distances = this.tokens.map((token) => Math.min(...[...token.getClientRects()].map(distance)));
    return distances.indexOf(Math.min(...distances));
  }

  press(event) {
    if (event.button !== 0) return;
    const onLabel = event.target.classList.contains("label");
    if (onLabel) {
      this.select(this.spans.find(([, end]) => end - 1 === Number(event.target.dataset.index)));
    } else {
      this.dragging = true;
      this.moveTo(this.nearest(event.clientX, event.clientY), event.shiftKey);
    }
  }

  drag(event) {
    if (this.dragging) this.moveTo(this.nearest(event.clientX, event.clientY), true);
  }
}

// The selection, the marks, and the edits that can be undone. No DOM and no server in here.
//
// A selection is of one of three kinds. A "word" is where the cursor rests, and stands for the chunk
// that it is in. A "chunk" has been picked or just marked. A "range" has been stretched by hand.

import { overlap, same, sorted, within } from "./passage.js";

export class Editor {
  // With a `focus`, only that line may change, and those that its marks join to it.
  constructor(passage, marks, focus = null) {
    Object.assign(this, { passage, marks, focus, selection: null, past: [], future: [] });
    this.surroundings = marks;
  }

  // Selecting

  get stretch() {
    return this.selection && [this.selection.start, this.selection.end];
  }

  // What a type or a removal would act on.
  get target() {
    const { selection, stretch } = this;
    const chunk = selection?.kind === "word" && within(this.marks, stretch)[0];
    return chunk ? chunk.slice(0, 2) : stretch;
  }

  // An offset at the end of the selection that moves.
  get cursor() {
    const { selection } = this;
    return selection && (selection.head < 0 ? selection.start : selection.end - 1);
  }

  select([start, end], kind, head = 0) {
    this.selection = { start, end, kind, head };
  }

  // As a click does: the chunk there, or else the word.
  point(offset) {
    const [chunk] = within(this.marks, [offset, offset + 1]);
    this.select(chunk ?? this.passage.tokenAt(offset), chunk ? "chunk" : "word");
  }

  // As a drag does. It stops where a mark could go no further.
  drag(from, to, byLetters = false) {
    const { passage } = this;
    const [low, high] = passage.reach(passage.lineAt(from));
    const unit = (offset) => (byLetters ? passage.letterAt(offset) : passage.tokenAt(offset));
    const [anchor, head] = [unit(from), unit(Math.min(Math.max(to, low), high - 1))];
    const stretch = [Math.min(anchor[0], head[0]), Math.max(anchor[1], head[1])];
    this.select(stretch, "range", Math.sign(head[0] - anchor[0]));
  }

  // To a word, or with `extend` as far as it. A chunk only widens.
  moveTo(offset, extend = false) {
    offset = Math.min(Math.max(offset, 0), this.passage.end - 1);
    if (!extend || !this.selection) return this.select(this.passage.tokenAt(offset), "word");
    const { head } = this.selection;
    const [start, end] = this.target;
    const backwards = head ? head < 0 : offset < start;
    this.drag(backwards ? end - 1 : start, offset);
    // The end that stays may be inside a word.
    if (backwards && offset < end) this.selection.end = end;
    if (!backwards && offset >= start) this.selection.start = start;
  }

  // One word on, or back. The first step lands on `first`.
  step(direction, extend, first) {
    if (!this.selection) {
      this.moveTo(first);
      if (!extend) return;
    }
    const [start, end] = extend ? this.target : this.stretch;
    const head = extend ? this.selection.head || direction : direction;
    if (head === direction) return this.moveTo(direction < 0 ? start - 1 : end, extend);
    const word = this.passage.tokenAt(this.cursor);
    this.moveTo(direction < 0 ? word[0] - 1 : word[1], true);
  }

  // Move the start (side -1) or the end (side 1) by one letter. Returns why not, if it cannot.
  nudge(side, direction) {
    if (!this.selection) return "Select a word first.";
    const { passage } = this;
    let [start, end] = this.target;
    const edge = side < 0 ? start : end;
    const [low, high] = passage.reach(passage.lineAt(start));
    const at = direction < 0 ? edge - 1 : edge;
    if (at < low || at >= high) return "";
    if (passage.lines[passage.lineAt(at)].whole) return WHOLE;
    const moved = passage.letterAt(at)[direction < 0 ? 0 : 1];
    [start, end] = side < 0 ? [moved, end] : [start, moved];
    if (start < end) this.select([start, end], "range", side);
    return "";
  }

  // Select the next or the previous of some stretches, going round at the end.
  jump(stretches, direction = 1) {
    const at = this.selection?.start ?? (direction > 0 ? -1 : Infinity);
    const found =
      direction > 0
        ? (stretches.find(([start]) => start > at) ?? stretches[0])
        : (stretches.findLast(([start]) => start < at) ?? stretches.at(-1));
    if (found) this.select(found, "chunk");
    return found;
  }

  // Changing marks. Each returns why not, if it does nothing.

  mark(type) {
    const { target } = this;
    if (!target) return "Select some words first, and then their type.";
    const refusal = this.refusal(target) || this.replace(target, [[...target, type]]);
    if (!refusal) this.select(target, "chunk");
    return refusal;
  }

  remove() {
    const { target } = this;
    if (!target || !within(this.marks, target).length) return "Select a chunk first.";
    return this.refusal(target) || this.replace(target, []);
  }

  refusal(stretch) {
    const { passage, focus } = this;
    const touched = passage.linesOf(stretch);
    if (!passage.fits(stretch)) return "That text was deleted or is in a lost batch, and cannot be marked.";
    if (focus === null) return "";
    const [first, last] = passage.group(focus, this.marks);
    return touched.some((number) => first <= number && number <= last) ? "" : NEIGHBOUR;
  }

  replace(stretch, added) {
    this.change(sorted([...this.marks.filter((mark) => !overlap(mark, stretch)), ...added]));
    return "";
  }

  change(marks) {
    if (this.focus !== null) {
      // A neighbour that is no longer joined will not be saved, so it looks as it did.
      const [first, last] = this.passage.group(this.focus, marks);
      const own = [this.passage.starts[first], this.passage.starts[last + 1]];
      marks = sorted([...within(marks, own), ...this.surroundings.filter((mark) => !overlap(mark, own))]);
    }
    const edit = difference(this.marks, marks);
    if (!edit.removed.length && !edit.added.length) return;
    this.past.push(edit);
    this.future = [];
    this.marks = marks;
  }

  // Put marks in a stretch without that being an edit, as when they come from the server.
  reset(stretch, marks) {
    this.marks = sorted([...this.marks.filter((mark) => !overlap(mark, stretch)), ...marks]);
  }

  // Each returns whether there was an edit to undo, or to redo.

  undo() {
    return this.replay(this.past, this.future);
  }

  redo() {
    return this.replay(this.future, this.past);
  }

  replay(from, to) {
    const edit = from.pop();
    if (!edit) return false;
    const touched = [...edit.removed, ...edit.added];
    const kept = this.marks.filter((mark) => !touched.some((other) => overlap(mark, other)));
    const marks = sorted([...kept, ...edit.removed]);
    to.push(difference(this.marks, marks));
    this.marks = marks;
    if (touched.length) this.select(touched[0], "chunk");
    return true;
  }

  // Drop the edits in a stretch, which has been saved and so is the server's to undo.
  forget(stretch) {
    const isElsewhere = (edit) => ![...edit.removed, ...edit.added].some((mark) => overlap(mark, stretch));
    this.past = this.past.filter(isElsewhere);
    this.future = [];
  }
}

export const WHOLE = "This text came as tokens, so a mark takes whole tokens.";
const NEIGHBOUR = "That is a neighbour. A mark may reach into it, or you can open the whole document.";

function difference(before, after) {
  const lacking = (marks) => (mark) => !same(within(marks, mark), [mark]);
  return { removed: before.filter(lacking(after)), added: after.filter(lacking(before)) };
}

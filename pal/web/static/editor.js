// The selection, the marks, and the edits that can be undone. No DOM and no server in here.
//
// A selection is of one of three kinds. A "word" is where the cursor rests, and stands for the chunk
// that it is in. A "chunk" has been picked or just marked. A "range" has been stretched by hand.
// Where mentions nest, a word stands for itself, and marking a range leaves the other marks alone.

import { headOf, samePlace, withMore } from "./marks.js";
import { overlap, same, sorted, within } from "./passage.js";

export class Editor {
  // With a `focus`, only that line may change, and those that its marks join to it.
  constructor(passage, marks, focus, menu) {
    Object.assign(this, { passage, marks, focus, menu, nests: menu.schema.nested, selection: null, linking: null, past: [], future: [] });
    this.surroundings = marks;
  }

  // Selecting

  get stretch() {
    return this.selection && [this.selection.start, this.selection.end];
  }

  // What a type or a removal would act on.
  get target() {
    const { selection, stretch } = this;
    const chunk = selection?.kind === "word" && !this.nests && within(this.marks, stretch)[0];
    return chunk ? chunk.slice(0, 2) : stretch;
  }

  // The mark that is selected, or else the innermost at the cursor.
  get chosen() {
    const { selection } = this;
    if (!selection) return null;
    const there = within(this.marks, this.stretch);
    const exact = there.filter(([start, end]) => start === selection.start && end === selection.end);
    return exact.find((mark) => mark[2] === selection.type) ?? exact.at(-1) ?? (selection.kind === "word" && there.at(-1) || null);
  }

  // An offset at the end of the selection that moves.
  get cursor() {
    const { selection } = this;
    return selection && (selection.head < 0 ? selection.start : selection.end - 1);
  }

  select([start, end, type], kind, head = 0) {
    this.selection = { start, end, type, kind, head };
  }

  // As a click does: the innermost chunk there, or else the word. With `outwards`, the next one
  // around the selected chunk, and in the end the bare word.
  point(offset, outwards = false) {
    const chunks = within(this.marks, [offset, offset + 1]).reverse();
    const passed = outwards && this.nests && this.selection?.kind === "chunk" ? chunks.indexOf(this.chosen) + 1 : 0;
    this.select(chunks[passed] ?? this.passage.tokenAt(offset), chunks[passed] ? "chunk" : passed ? "range" : "word");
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
    const [[start, end], held] = [this.target, this.hold()];
    const backwards = head ? head < 0 : offset < start;
    this.drag(backwards ? end - 1 : start, offset);
    // The end that stays may be inside a word.
    if (backwards && offset < end) this.selection.end = end;
    if (!backwards && offset >= start) this.selection.start = start;
    this.resize(held);
  }

  // The chunk whose edge would move with the selection's, and those that it has covered so far.
  hold() {
    const { selection, chosen } = this;
    const isHeld = selection.covered || selection.kind === "chunk" || (selection.kind === "word" && !this.nests);
    return isHeld && chosen && { mark: chosen, covered: selection.covered ?? [] };
  }

  // The held chunk follows the selection. What it has covered comes back if it shrinks again.
  resize(held) {
    const { stretch, selection } = this;
    if (!held || this.refusal(stretch) || this.refusal(held.mark)) return;
    const mark = [...stretch, ...held.mark.slice(2)];
    const others = [...this.marks.filter((other) => other !== held.mark), ...held.covered];
    const covered = others.filter((other) => (this.nests ? samePlace(other, mark) : overlap(other, mark)));
    this.change(sorted([...others.filter((other) => !covered.includes(other)), mark]));
    Object.assign(selection, { type: mark[2], covered });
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
    if (start >= end) return "";
    const held = this.hold();
    this.select([start, end], "range", side);
    this.resize(held);
    return "";
  }

  // Take the first word (side -1) or the last (side 1) off the selection.
  trim(side) {
    if (!this.selection) return "Select a mention first.";
    const [start, end] = this.target;
    const stretch = side < 0 ? [this.passage.tokenAt(start)[1], end] : [start, this.passage.tokenAt(end - 1)[0]];
    if (stretch[0] >= stretch[1]) return "";
    const held = this.hold();
    this.select(stretch, "range", side);
    this.resize(held);
    return "";
  }

  // Select the next or the previous of some stretches, going round at the end.
  jump(stretches, direction = 1) {
    const at = this.selection?.start ?? (direction > 0 ? -1 : Infinity);
    const number = this.selection?.kind === "chunk" || this.selection?.covered ? stretches.indexOf(this.chosen) : -1;
    const isAhead = ([start]) => start > at || (start === at && this.nests);
    const found =
      number >= 0
        ? stretches.at((number + direction) % stretches.length)
        : direction > 0
          ? (stretches.find(isAhead) ?? stretches[0])
          : (stretches.findLast(([start]) => start < at) ?? stretches.at(-1));
    if (found) this.select(found, "chunk");
    return found;
  }

  // Changing marks. Each returns why not, if it does nothing.

  mark(type) {
    const { target, selection, chosen } = this;
    if (!target) return "Select some words first, and then their type.";
    if (this.refusal(target)) return this.refusal(target);
    const isRetyping = chosen && same(chosen.slice(0, 2), target) && (selection.kind !== "range" || selection.covered);
    const twin = this.marks.find((mark) => samePlace(mark, [...target, type]));
    const going = this.nests ? [twin ?? (isRetyping && chosen)].filter(Boolean) : within(this.marks, target);
    const former = this.formerAt(target, going);
    const id = former?.[3]?.id ?? former?.[3]?.part_of;
    const kept = this.marks.filter((mark) => !going.includes(mark));
    const retyped = (mark) => (id && (mark[3]?.id === id || mark[3]?.part_of === id) ? mark.with(2, type) : mark);
    this.change(sorted([...kept.map(retyped), this.menu.marked(target, type, former)]));
    this.select([...target, type], "chunk");
    return "";
  }

  // The mention that a new mark is the same as: one that it replaces, or that has just been unmarked.
  formerAt(stretch, going) {
    const shared = (mark) => Math.min(mark[1], stretch[1]) - Math.max(mark[0], stretch[0]);
    const isGone = (mark) => !this.marks.some((other) => samePlace(mark, other) || (mark[3].id && other[3]?.id === mark[3].id));
    const unmarked = this.past.filter((edit) => !edit.added.length).flatMap((edit) => edit.removed);
    const candidates = going.length ? going : unmarked.filter((mark) => mark[3] && shared(mark) > 0 && isGone(mark)).reverse();
    return candidates.toSorted((a, b) => Boolean(b[3]?.id) - Boolean(a[3]?.id) || shared(b) - shared(a))[0];
  }

  remove() {
    const { target, chosen } = this;
    const there = target ? within(this.marks, target) : [];
    const going = !this.nests ? there : chosen ? [chosen] : there.filter(([start, end]) => target[0] <= start && end <= target[1]);
    if (!going.length) return "Select a mention first.";
    if (this.refusal(target)) return this.refusal(target);
    // The next fragment of a mention with gaps takes over its details.
    const kept = this.marks.filter((mark) => !going.includes(mark));
    const heirs = going.map((head) => kept.find((mark) => headOf(this.marks, mark) === head && !this.refusal(mark)));
    this.change(kept.map((mark) => (heirs.includes(mark) ? withMore(mark.slice(0, 3), going[heirs.indexOf(mark)][3]) : mark)));
    return "";
  }

  // Put new marks in the places of old ones, as one edit.
  swap(pairs) {
    const successors = new Map(pairs);
    this.change(this.marks.map((mark) => successors.get(mark) ?? mark));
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
      // A neighbour that is no longer joined will not be saved, so it has the chunks that it had.
      const [first, last] = this.passage.group(this.focus, marks);
      const own = [this.passage.starts[first], this.passage.starts[last + 1]];
      const described = (mark) => within(marks, mark).find((other) => samePlace(other, mark)) ?? mark;
      marks = sorted([...within(marks, own), ...this.surroundings.filter((mark) => !overlap(mark, own)).map(described)]);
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
    const kept = this.marks.filter((mark) => !touched.some((other) => (this.nests ? samePlace : overlap)(mark, other)));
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
  const lacking = (marks) => (mark) => !within(marks, mark).some((other) => other === mark || same(other, mark));
  return { removed: before.filter(lacking(after)), added: after.filter(lacking(before)) };
}

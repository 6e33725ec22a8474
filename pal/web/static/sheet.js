// Sentences being worked on: what is saved, what is suggested, and what the annotator has changed.
// No DOM and no server in here.

import { Editor } from "./editor.js";
import { samePlace, withoutGuesses } from "./marks.js";
import { Menu } from "./menu.js";
import { overlaid, Passage, same, shifted, sorted, within } from "./passage.js";

export class Sheet {
  // `drafts` is a Map, or the like, from a sentence's id to its unsaved marks and what they began
  // from. `suggestions` maps ids to { marks, doubts }. Both count from the start of that sentence.
  constructor(lines, drafts, { focus = null, suggestions = new Map(), menu = new Menu() } = {}) {
    const own = focus === null ? lines.map((_, number) => number) : [lines.findIndex(({ id }) => id === focus)];
    Object.assign(this, { drafts, suggestions, menu, lines: [...lines], focus: focus === null ? null : own[0] });
    const kept = new Map(own.map((number) => [number, this.resume(number)]).filter(([, draft]) => draft));
    this.passage = new Passage(this.lines);
    this.drafted = new Set();
    const marks = sorted(lines.flatMap((_, number) => this.proposed(number)));
    this.editor = new Editor(this.passage, marks, this.focus, menu);
    // Marks that an undo has brought back are no edit, or the next undo would take them away.
    for (const number of own) if (lines[number].returned) this.adopt(number, lines[number].returned, false);
    this.origin = this.editor.marks;
    this.setAside = new Set(); // skipped lines that have not been edited since
    for (const [number, draft] of kept) {
      this.adopt(number, draft.marks, true);
      this.adoptNeighbours(draft.neighbours ?? []);
      this.drafted.add(number);
      if (draft.isSetAside) this.setAside.add(number);
    }
  }

  // Put a line as it was when its draft began, and return the draft.
  resume(number) {
    const line = this.lines[number];
    const stored = this.drafts.get(line.id);
    let draft = Array.isArray(stored) ? { marks: stored } : stored; // as 2.0.0 kept it
    if (isSample(line) && this.focus === null) this.suggestions.delete(line.id);
    if (draft?.suggested && isSample(line)) {
      const marks = withoutGuesses(draft.marks, draft.suggested);
      draft = marks.length ? { ...draft, marks, suggested: null } : null;
      if (draft) this.drafts.set(line.id, draft);
      else this.drafts.delete(line.id);
    }
    if (draft?.wasUnread && this.focus === null) this.lines[number] = overtaken(line);
    const isLost = draft?.suggested && this.lines[number].state === "unread" && !this.suggestions.has(line.id);
    if (isLost) this.suggestions.set(line.id, { marks: draft.suggested });
    return draft;
  }

  // A relation may have changed a labelled neighbour of the focus.
  adoptNeighbours(passages) {
    for (const { lines: [[id, version]], marks } of this.focus === null ? [] : passages) {
      const number = this.passage.numbers.get(id);
      if (this.lines[number]?.version === version) this.editor.replace(this.passage.stretch(number), shifted(marks, this.passage.starts[number]));
    }
  }

  // A line's saved marks or, if it is unread, its suggestions.
  proposed(number) {
    const line = this.lines[number];
    const marks = this.suggestions.get(line.id)?.marks ?? line.marks;
    return shifted(marks, this.passage.starts[number]);
  }

  adopt(number, marks, isEdit) {
    const { editor, passage } = this;
    const own = sorted(shifted(marks, passage.starts[number])).filter((mark) => passage.fits(mark) || editor.marks.some((other) => samePlace(mark, other)));
    const [first, last] = passage.group(number, own);
    const stretch = [passage.starts[first], passage.starts[last + 1]];
    if (isEdit) editor.replace(stretch, own);
    else editor.reset(stretch, own);
  }

  groupOf(number) {
    const [first, last] = this.passage.group(number, this.editor.marks);
    const stretch = [this.passage.starts[first], this.passage.starts[last + 1]];
    const numbers = Array.from({ length: last - first + 1 }, (_, n) => first + n);
    return { first, last, numbers, stretch, marks: within(this.editor.marks, stretch) };
  }

  isEdited(number) {
    const stretch = this.passage.stretch(number);
    return !same(within(this.editor.marks, stretch), within(this.origin, stretch));
  }

  needsSaving(number) {
    const line = this.lines[number];
    return !line.locked && (line.state === "unread" || (this.isEdited(number) && !this.setAside.has(number)));
  }

  // Changes with all that a line shows, except by the annotator's own edits.
  stateOf(number) {
    return JSON.stringify([this.lines[number].version, shifted(within(this.origin, this.passage.stretch(number)), -this.passage.starts[number])]);
  }

  // A skip keeps the line's marks for an undo, but they are no longer waiting to be saved.
  skipped(id) {
    const [number, draft] = [this.passage.numbers.get(id), this.drafts.get(id)];
    if (!this.drafted.has(number)) return;
    this.setAside.add(number);
    this.drafts.set(id, { ...draft, wasUnread: false, isSetAside: true });
    this.editor.forget(this.passage.stretch(number));
  }

  // Bring the drafts up to date after an edit.
  keepDrafts() {
    const { editor, passage } = this;
    const edits = [editor.past.at(-1), editor.future.at(-1)].filter(Boolean);
    const touched = edits.flatMap((edit) => [...edit.removed, ...edit.added]).flatMap((mark) => passage.linesOf(mark));
    for (const number of this.focus === null ? new Set([...this.drafted, ...touched]) : [this.focus]) {
      const group = this.groupOf(number);
      const owner = this.focus ?? group.first;
      const isEdited = group.numbers.some((own) => this.isEdited(own)) || this.neighbours().length > 0;
      const marks = shifted(group.marks, -passage.starts[owner]);
      if (number !== owner || !isEdited) this.dropDraft(number);
      if (isEdited && !(this.setAside.has(owner) && same(marks, this.drafts.get(this.lines[owner].id)?.marks))) this.keepDraft(owner, marks);
    }
  }

  keepDraft(number, marks) {
    const line = this.lines[number];
    const suggested = (!isSample(line) && this.suggestions.get(line.id)?.marks) || null;
    this.drafts.set(line.id, { marks, suggested, wasUnread: line.state === "unread", neighbours: this.neighbours() });
    this.drafted.add(number);
    this.setAside.delete(number);
  }

  // The answers for the labelled lines beside the focus that a relation has changed.
  neighbours() {
    if (this.focus === null) return [];
    const { numbers } = this.groupOf(this.focus);
    const isChanged = (line, number) => line.state === "labelled" && !numbers.includes(number) && this.isEdited(number);
    return this.lines.flatMap((line, number) => (isChanged(line, number) ? [this.answer(number)] : []));
  }

  dropDraft(number) {
    if (this.drafted.delete(number)) this.drafts.delete(this.lines[number].id);
  }

  // What the server is sent for a line, with those that marks join to it.
  answer(number) {
    const { numbers, stretch, marks } = this.groupOf(number);
    const isSuggested = numbers.some((own) => this.suggestions.has(this.lines[own].id));
    return {
      lines: numbers.map((own) => [this.lines[own].id, this.lines[own].version]),
      marks: shifted(marks, -stretch[0]),
      suggested: isSuggested ? shifted(numbers.flatMap((own) => this.proposed(own)), -stretch[0]) : null,
      layers: this.menu.layers,
      was_unread: numbers.every((own) => this.lines[own].state === "unread"),
    };
  }

  // The line alone, with these marks. With null for them, it is skipped.
  answerWith(number, marks) {
    return { lines: [[this.lines[number].id, this.lines[number].version]], marks, layers: this.menu.layers, was_unread: this.lines[number].state === "unread" };
  }

  // The server has an answer. Returns false if the annotator has changed it since, and then the
  // later marks stay a draft, under the id that the sentence has now.
  saved(answer) {
    const numbers = answer.lines.map(([id]) => this.passage.numbers.get(id));
    if (numbers.includes(undefined)) return true;
    const stretch = [this.passage.starts[numbers[0]], this.passage.starts[numbers.at(-1) + 1]];
    const sent = shifted(answer.marks, stretch[0]);
    const present = within(this.editor.marks, stretch);
    const isCurrent = same(present, sent);
    this.origin = sorted([...this.origin.filter((mark) => !within([mark], stretch).length), ...sent]);
    for (const number of numbers) this.suggestions.delete(this.lines[number].id);
    if (isCurrent || numbers.length > 1) for (const number of numbers) this.dropDraft(number);
    if (isCurrent) this.editor.forget(stretch);
    else if (numbers.length > 1) this.drafts.set(joinedId(answer.lines), { marks: shifted(present, -stretch[0]) });
    else {
      this.drafts.set(answer.lines[0][0], { marks: shifted(this.groupOf(numbers[0]).marks, -stretch[0]) });
      this.drafted.add(numbers[0]);
    }
    return isCurrent;
  }

  // Take in a suggestion, unless the annotator has begun on the line. Returns whether it did.
  suggest(id, suggestion) {
    const number = this.passage.numbers.get(id);
    const line = this.lines[number];
    if (line?.state !== "unread" || line.returned || isSample(line) || this.suggestions.has(id) || this.drafted.has(number) || this.isEdited(number)) return false;
    if (this.groupOf(number).numbers.length > 1) return false;
    this.suggestions.set(id, suggestion);
    this.rebase(number, this.proposed(number));
    return true;
  }

  // Take in a line as the server has it now. Unsaved edits stay. Returns false if the sheet has to
  // be made afresh instead.
  update(given) {
    const number = this.passage.numbers.get(given.id);
    const line = this.drafted.has(number) && this.drafts.get(given.id)?.wasUnread ? overtaken(given) : given;
    if (isSample(line) && this.suggestions.has(line.id)) return false;
    if (number === undefined || line.returned?.some((mark) => mark[0] < 0 || mark[1] > this.width(number))) return false;
    const old = this.lines[number];
    this.lines[number] = { ...line, joins: old.joins };
    if (line.isOvertaken || (old.version === line.version && same(old.returned, line.returned))) return true;
    if (this.groupOf(number).numbers.length > 1) return false;
    const suggestion = this.suggestions.get(line.id);
    if (line.state !== "unread") this.suggestions.delete(line.id);
    else if (suggestion && line.marks.length) suggestion.marks = overlaid(line.marks, suggestion.marks);
    this.rebase(number, line.returned ? shifted(line.returned, this.passage.starts[number]) : this.proposed(number));
    return true;
  }

  width(number) {
    return this.passage.starts[number + 1] - this.passage.starts[number];
  }

  rebase(number, marks) {
    const stretch = this.passage.stretch(number);
    if (!this.isEdited(number)) this.editor.reset(stretch, marks);
    this.origin = sorted([...this.origin.filter((mark) => !within([mark], stretch).length), ...marks]);
  }

  // The doubtful stretches of an unread line.
  doubts(number) {
    const line = this.lines[number];
    const own = line.state === "unread" && this.suggestions.get(line.id)?.doubts;
    return own ? shifted(own, this.passage.starts[number]) : [];
  }

  // Each doubtful place once: the whole of a chunk, if it touches one.
  doubtfulPlaces() {
    const places = [];
    for (const doubt of this.lines.flatMap((_, number) => this.doubts(number))) {
      const there = within(this.editor.marks, doubt);
      const place = (there.find((mark) => same(mark.slice(0, 2), doubt)) ?? there[0] ?? doubt).slice(0, 3);
      if (place[0] !== places.at(-1)?.[0]) places.push(place);
    }
    return places;
  }
}

const isSample = (line) => Boolean(line.test || line.audit);

// A line that others have labelled stays unread for whoever has begun on it.
const overtaken = (line) => (line.others ? { ...line, state: "unread", marks: [], locked: false, isOvertaken: true } : line);

// The id of the sentence that these become. An id ends in the stretch of its document.
export function joinedId(lines) {
  const [[first], [last]] = [lines[0], lines.at(-1)];
  return first === last ? first : first.slice(0, first.indexOf("-")) + last.slice(last.indexOf("-"));
}

// Sentences being worked on: what is saved, what is suggested, and what the annotator has changed.
// No DOM and no server in here.

import { Editor } from "./editor.js";
import { overlaid, Passage, same, shifted, sorted, within } from "./passage.js";

export class Sheet {
  // `drafts` is a Map, or the like, from a sentence's id to its unsaved marks. `suggestions` maps
  // ids to { marks, doubts }. Both count from the start of that sentence.
  constructor(lines, drafts, { focus = null, suggestions = new Map() } = {}) {
    Object.assign(this, { drafts, suggestions, passage: new Passage(lines), lines });
    this.focus = focus === null ? null : this.passage.numbers.get(focus);
    this.drafted = new Set();
    const marks = lines.flatMap((_, number) => this.proposed(number));
    this.editor = new Editor(this.passage, marks, this.focus);
    const own = this.focus === null ? lines.map((_, number) => number) : [this.focus];
    // Marks that an undo has brought back are no edit, or the next undo would take them away.
    for (const number of own) if (lines[number].returned) this.adopt(number, lines[number].returned, false);
    this.origin = this.editor.marks;
    for (const number of own) {
      const draft = drafts.get(lines[number].id);
      if (draft) this.adopt(number, draft, true);
      if (draft) this.drafted.add(number);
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
    const own = shifted(marks, passage.starts[number]).filter((mark) => passage.fits(mark));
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
    return !line.locked && (line.state === "unread" || this.isEdited(number));
  }

  // Bring the drafts up to date after an edit.
  keepDrafts() {
    const { editor, passage } = this;
    const edits = [editor.past.at(-1), editor.future.at(-1)].filter(Boolean);
    const touched = edits.flatMap((edit) => [...edit.removed, ...edit.added]).flatMap((mark) => passage.linesOf(mark));
    for (const number of this.focus === null ? new Set([...this.drafted, ...touched]) : [this.focus]) {
      const group = this.groupOf(number);
      const owner = this.focus ?? group.first;
      const isEdited = group.numbers.some((own) => this.isEdited(own));
      if (number !== owner || !isEdited) this.dropDraft(number);
      if (isEdited) {
        this.drafts.set(this.lines[owner].id, shifted(group.marks, -passage.starts[owner]));
        this.drafted.add(owner);
      }
    }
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
    };
  }

  // The line alone, with these marks. With null for them, it is skipped.
  answerWith(number, marks) {
    return { lines: [[this.lines[number].id, this.lines[number].version]], marks };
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
    else if (numbers.length > 1) this.drafts.set(joinedId(answer.lines), shifted(present, -stretch[0]));
    else {
      this.drafts.set(answer.lines[0][0], shifted(this.groupOf(numbers[0]).marks, -stretch[0]));
      this.drafted.add(numbers[0]);
    }
    return isCurrent;
  }

  // Take in a suggestion, unless the annotator has begun on the line. Returns whether it did.
  suggest(id, suggestion) {
    const number = this.passage.numbers.get(id);
    const line = this.lines[number];
    if (line?.state !== "unread" || line.returned || this.suggestions.has(id) || this.isEdited(number)) return false;
    if (this.groupOf(number).numbers.length > 1) return false;
    this.suggestions.set(id, suggestion);
    this.rebase(number, this.proposed(number));
    return true;
  }

  // Take in a line as the server has it now. Unsaved edits stay. Returns false if the sheet has to
  // be made afresh instead.
  update(line) {
    const number = this.passage.numbers.get(line.id);
    if (number === undefined || line.returned?.some((mark) => mark[0] < 0 || mark[1] > this.width(number))) return false;
    const old = this.lines[number];
    this.lines[number] = { ...line, joins: old.joins };
    if (old.version === line.version && same(old.returned, line.returned)) return true;
    if (this.groupOf(number).numbers.length > 1) return false;
    const suggestion = this.suggestions.get(line.id);
    if (line.state !== "unread") this.suggestions.delete(line.id);
    else if (suggestion) suggestion.marks = overlaid(line.marks, suggestion.marks);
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
      const place = (within(this.editor.marks, doubt)[0] ?? doubt).slice(0, 2);
      if (place[0] !== places.at(-1)?.[0]) places.push(place);
    }
    return places;
  }
}

// The id of the sentence that these become. An id ends in the stretch of its document.
export function joinedId(lines) {
  const [[first], [last]] = [lines[0], lines.at(-1)];
  return first === last ? first : first.slice(0, first.indexOf("-")) + last.slice(last.indexOf("-"));
}

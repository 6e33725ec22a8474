// What the two screens with an editor have in common: moving, marking and drawing the result.

import { describe, subjectOf, whyNot } from "./describing.js";
import { mentionOf } from "./detail-dialogs.js";
import { edit } from "./gestures.js";
import { withCodes, withMore } from "./marks.js";
import { lasting } from "./memory.js";
import { followPointer } from "./pointing.js";
import { SEEN_AFTER_MS, Seen } from "./seen.js";
import { Surface } from "./surface.js";

export const HOW_TO_SELECT = "Select words by dragging, by tapping the first and the last, or with the arrow keys and Shift. Then pick a type.";
const UNSEEN = "Nothing is saved yet: here is the part of the sentence that has not been on screen.";

export class Marking {
  constructor(app, container, scroller) {
    Object.assign(this, { app, container, scroller, sheet: null, surface: null, seen: new Seen(), pointer: null });
    scroller.addEventListener("scroll", () => this.watch(), { passive: true });
    followPointer(container, this, (text) => app.notify(text));
  }

  get byLetters() {
    return this.app.byLetters;
  }

  perform(gesture) {
    this.app.perform(gesture);
  }

  selectedText() {
    const target = this.container.checkVisibility() && this.sheet?.editor.target;
    return target ? this.sheet.passage.text(target) : "";
  }

  draw(options) {
    this.surface?.close();
    const { types, language } = this.app.project;
    this.surface = new Surface(this.container, this.scroller, this.sheet, { types, language, ...options });
  }

  changed() {
    this.app.touched();
    this.surface?.refresh();
    this.app.render();
  }

  // After an edit or a key.
  moved(refusal = "") {
    this.sheet.keepDrafts();
    const { linking } = this.sheet.editor;
    this.app.notify(refusal || (linking ? `Which mention is the other end of ${linking.relation.name}? Press its key, or click it.` : ""));
    this.changed();
    if (this.sheet.editor.selection) this.surface.reveal(this.sheet.editor.cursor);
  }

  // Returns whether the gesture was one of the editor's. Home and End go to the ends of `stretch`,
  // and the first arrow lands on `first`.
  edit(gesture, stretch, first) {
    const { app, surface } = this;
    const { editor } = this.sheet;
    const given = gesture.name === "lastType" ? { name: "type", number: app.menu.types.indexOf(app.lastType) } : gesture;
    const type = given.name === "type" && !editor.linking && app.menu.types[given.number];
    const layout = { across: (...place) => surface.across(...place), isRightToLeft: (at) => surface.isRightToLeft(at) };
    const refusal = edit(editor, app.menu, given, { stretch, first, chunks: this.chunks(), doubts: () => this.sheet.doubtfulPlaces(), ...layout }) ?? this.ask(given.name);
    if (refusal === null) return false;
    if (type && !refusal) {
      app.lastType = type;
      lasting.set("has marked", true);
    }
    // The buttons at a mention stay for as long as they are of use.
    if (["move", "nextChunk", "previousChunk", "remove"].includes(given.name) || (type && !app.menu.layers.length)) this.pointer = null;
    this.moved(refusal);
    return true;
  }

  // For a code or a note. Returns why not, or null if the gesture is for neither.
  ask(name) {
    const { app } = this;
    const { editor } = this.sheet;
    const subject = subjectOf(editor);
    if (name !== "code" && name !== "note") return null;
    if (whyNot(editor)) return whyNot(editor);
    const take = (change) => this.sheet && this.moved(describe(this.sheet.editor, change));
    const { codes = [], notes = [] } = subject[3] ?? {};
    if (name === "note") {
      const question = { title: `Note on “${editor.passage.text(subject)}”`, hint: "An empty note is removed.", text: notes.join("\n\n"), place: mentionOf(editor, subject) };
      app.dialogs.text.open(question, (text) => text === question.text.trim() || take((mark) => withMore(mark, { notes: text ? [text] : [] })));
    } else if (app.menu.isCoded(subject[2])) app.dialogs.codes.open(mentionOf(editor, subject), codes, (chosen) => take((mark) => withCodes(mark, chosen)));
    else return `A mention of the type ${subject[2]} has no code.`;
    return "";
  }

  // What the buttons for types and details need. Those at the selection are for a pointer, or a range.
  controls() {
    const { editor } = this.sheet;
    const isRange = editor.selection?.kind === "range" && !editor.selection.covered;
    const isWanted = this.pointer === "up" || (isRange && !this.pointer);
    return { editor, selected: isWanted ? [...this.container.querySelectorAll(".token.selected")] : [] };
  }

  // What stands still on screen counts as seen.
  watch() {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.sheet && this.app.screen === this && this.rested(), SEEN_AFTER_MS);
    if (this.sheet?.editor.selection) this.app.render();
  }

  rested() {
    this.look();
  }

  look() {
    if (this.sheet && !this.app.dialogs.isOpen) this.surface.look(this.seen);
  }

  firstUnseen(number) {
    return this.seen.firstUnseen(this.sheet.lines[number].id, this.sheet.stateOf(number), this.sheet.width(number));
  }

  // Returns whether the line, and those joined to it, have been seen. If not, it shows the rest.
  isSeenWhole(line) {
    const number = this.sheet.groupOf(line).numbers.find((own) => this.firstUnseen(own) !== null);
    if (number === undefined) return true;
    this.holdBack();
    this.surface.showFrom(number, this.firstUnseen(number));
    return false;
  }

  // Before any scrolling, since the notice takes room from the text.
  holdBack() {
    this.app.notify(UNSEEN);
    this.app.shown();
  }

  chunks() {
    return this.sheet.editor.marks;
  }
}

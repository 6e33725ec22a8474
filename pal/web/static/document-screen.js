// One whole document, pre-annotated. Each sentence is saved when the annotator says that it is right.

import { $, counted, drawFields, drawFlags, setText } from "./drawing.js";
import { HOW_TO_SELECT, Marking } from "./marking.js";
import { drafts, lasting, Stopwatch } from "./memory.js";
import { Seen } from "./seen.js";
import { Sheet } from "./sheet.js";

const AHEAD = 150; // sentences that are pre-annotated at a time
const ASK_AGAIN_MS = 200;

// Where a sentence begins and ends in its document.
const stretchOf = (id) => id.split(/[:-]/).slice(1).map(Number);

export class DocumentScreen extends Marking {
  constructor(app) {
    super(app, $("text"), $("text-card"));
    Object.assign(this, { stopwatch: new Stopwatch(), current: 0 });
  }

  get line() {
    return this.sheet?.lines[this.current];
  }

  // With no `key`, the document that was open. Of a long one, it shows the part `around` an offset.
  enter({ key = this.key, sentence, around = sentence ? stretchOf(sentence)[0] : null } = {}) {
    this.surface?.close();
    this.container.replaceChildren();
    this.hasAgreed &&= key === this.key;
    Object.assign(this, { key, around, sheet: null, surface: null, isPending: false, suggestions: new Map(), seen: new Seen(), asked: new Set() });
    Object.assign(this, { pointer: null, isPicked: Boolean(sentence), isNewcomer: !lasting.get("has marked") });
    this.stopwatch.reset();
    return this.app.read("document", { key, around }, (reply) => {
      if (this.key !== key || this.app.screen !== this) return;
      this.build(reply);
      const { lines, passage } = this.sheet;
      this.current = Math.max(lines.findIndex(({ id }) => stretchOf(id)[0] === reply.around), 0);
      this.scroller.scrollTop = 0;
      this.surface.refresh();
      if (this.current) this.surface.reveal(passage.starts[this.current], "center");
      this.app.shown();
      this.app.render();
      this.suggest();
      this.watch();
    });
  }

  build(reply) {
    const { lines, document, around, before, after } = reply;
    const old = this.sheet;
    const shift = old && stretchOf(old.lines[0].id)[0] - stretchOf(lines[0].id)[0];
    const top = old && old.passage.starts[Math.min(...this.surface.visible(), old.lines.length - 1)];
    const height = old && this.surface.pieceAt(top).getBoundingClientRect().top;
    for (const line of lines) if (line.state !== "unread") this.suggestions.delete(line.id);
    Object.assign(this, { around, before, after, facts: reply });
    const sheet = (this.sheet = new Sheet(lines, drafts, { suggestions: this.suggestions, menu: this.app.menu }));
    if (old) this.current = sheet.passage.lineAt(old.passage.starts[this.current] + shift);
    if (!shift && old?.editor.selection?.end <= sheet.passage.end) sheet.editor.selection = old.editor.selection;
    const describe = (number) => {
      const { state, locked } = sheet.lines[number];
      return `${locked && state !== "taken" ? "locked" : state}${sheet.isEdited(number) && sheet.needsSaving(number) ? " edited" : ""}${number === this.current ? " current" : ""}`;
    };
    this.draw({ describe, doubts: (number) => sheet.doubts(number) });
    if (old) this.scroller.scrollTop += (this.surface.pieceAt(top + shift)?.getBoundingClientRect().top ?? height) - height;
    $("document-fields").replaceChildren(...drawFields(document));
  }

  async poll() {
    if (!(await this.app.poll("status")) || this.app.screen !== this) return;
    if (!this.sheet) return this.enter({ around: this.around });
    const { version, readers } = this.app.status;
    if (version !== this.facts.version || String(readers) !== String(this.facts.document.readers)) await this.update();
    this.suggest();
  }

  // Take in what has changed in the project, here or elsewhere.
  async update(isWhole = false) {
    const { key } = this;
    let isStale = false;
    await this.app.read("document", () => ({ key, around: this.around, since: isWhole ? -1 : this.facts.version }), (reply) => {
      if (this.key !== key || !this.sheet || this.app.screen !== this) return;
      if (reply.lines) this.build(reply);
      else isStale = !reply.changed.filter(({ id }) => this.isInPart(id)).every((line) => this.sheet.update(line));
      this.facts = reply;
      this.surface.refresh();
      this.app.render();
      this.watch();
    });
    if (isStale) await this.update(true);
  }

  // The offsets in the document at which the part that is shown begins and ends.
  get ends() {
    return [stretchOf(this.sheet.lines[0].id)[0], stretchOf(this.sheet.lines.at(-1).id)[1]];
  }

  isInPart(id) {
    return stretchOf(id)[1] > this.ends[0] && stretchOf(id)[0] < this.ends[1];
  }

  // Suggestions

  get wantsSuggestions() {
    return this.app.mode !== "plain";
  }

  isWaiting(number) {
    const line = this.sheet.lines[number];
    return line.state === "unread" && !line.test && !line.audit && !line.locked && !this.asked.has(line.id);
  }

  // For the sentences in view and those that follow them.
  async suggest() {
    const { sheet } = this;
    if (!sheet || this.isAsking || !this.wantsSuggestions || this.app.screen !== this) return;
    const top = Math.min(...this.surface.visible(), sheet.lines.length);
    const near = new Set([this.current, top].flatMap((first) => Array.from({ length: AHEAD }, (_, n) => first - 10 + n)));
    const wanted = [...near].filter((number) => sheet.lines[number] && this.isWaiting(number));
    const isNeeded = wanted.some((number) => number < top + AHEAD / 2 || Math.abs(number - this.current) < AHEAD / 2);
    if (!isNeeded) {
      this.isPending = false;
      return this.app.render();
    }
    this.isAsking = true;
    const { asked } = this;
    const reply = await this.app.read("suggest", { sentences: wanted.map((number) => sheet.lines[number].id) });
    this.isAsking = false;
    this.isPending = reply?.pending;
    if (!reply || asked !== this.asked) return;
    if (reply.fault) this.app.notify(`No suggestions could be made: ${reply.fault}`);
    for (const [id, suggestion] of Object.entries(reply.suggestions)) {
      asked.add(id);
      if (this.sheet.suggest(id, suggestion) && id === this.line.id) this.app.shown();
    }
    this.wasInView = this.surface.shows(this.current);
    this.surface.refresh();
    this.app.render();
    this.keepInView();
    this.watch();
    if (reply.pending) setTimeout(() => this.suggest(), ASK_AGAIN_MS);
  }

  // When the text has been wrapped anew, unless the annotator has scrolled away from the sentence.
  keepInView() {
    if (!this.sheet || !this.wasInView) return;
    if (this.surface.shows(this.current)) return void (this.sheet.editor.selection && this.surface.reveal(this.sheet.editor.cursor));
    this.surface.reveal(this.sheet.editor.cursor ?? this.sheet.passage.starts[this.current], "center");
  }

  watch() {
    this.wasInView = this.surface?.shows(this.current);
    super.watch();
  }

  rested() {
    super.rested();
    this.app.remember({ key: this.key, around: stretchOf(this.line.id)[0] });
    this.app.render();
    if (!this.isPending) this.suggest();
  }

  // The unsaved sentences that have been on screen whole, with all that are joined to them.
  unsavedSeen() {
    const { sheet } = this;
    const seen = [...this.seen.sentences.keys()].map((id) => sheet.passage.numbers.get(id)).filter((number) => number !== undefined);
    const isReady = (number) => sheet.groupOf(number).numbers.every((own) => this.firstUnseen(own) === null && this.mayAnswer(own));
    return seen.filter((number) => sheet.needsSaving(number) && isReady(number)).sort((a, b) => a - b);
  }

  // Whoever has come only to look does not become a second annotator by a slip.
  mayAnswer(number) {
    return !this.sheet.lines[number].second || this.facts.is_annotator || this.hasAgreed || this.sheet.drafted.size > 0;
  }

  // A skipped sentence is saved only if the annotator has gone back to it.
  get maySave() {
    return this.sheet.needsSaving(this.current) || (this.line.state === "skipped" && !this.line.locked && this.isPicked);
  }

  // Who else has to do with the document.
  company() {
    const { owners, assigned, readers, doubled } = this.facts.document;
    const { lines } = this.sheet;
    const others = owners.filter((name) => name !== this.app.annotator);
    const overtaken = lines.filter((line) => line.isOvertaken).length;
    const facts = [
      lines.some((_, number) => !this.mayAnswer(number)) && "Someone has annotated this, and their marks are hidden until a second person has.",
      assigned && others.length === owners.length && `This document is assigned to ${others.join(" and ")}.`,
      readers.length > 0 && `${readers.join(" and ")} ${readers.length > 1 ? "have" : "has"} it open too${doubled ? "" : ", and it needs only one annotator"}.`,
      overtaken > 0 && `Someone else has answered ${counted(overtaken, "sentence")} that you have marked. Saving keeps yours as a second version.`,
      this.line.audit && "This sentence is in an audit's sample. Mark everything: a skip counts as all wrong.",
      this.isNewcomer && HOW_TO_SELECT,
    ];
    return facts.filter(Boolean).join(" ");
  }

  render() {
    const { sheet, line } = this;
    setText($("document-name"), sheet ? this.facts.document.name : "Loading…");
    $("document-test").hidden = !sheet?.lines.some((own) => own.test);
    $("document-overlap").hidden = !sheet?.lines.some((own) => own.overlap);
    $("document-fields").hidden = !sheet;
    setText($("company"), sheet ? this.company() : "");
    $("agree").hidden = !sheet?.lines.some((_, number) => !this.mayAnswer(number));
    for (const [id, count] of [["earlier", this.before], ["later", this.after]]) {
      $(id).hidden = !sheet || !count;
      if (sheet) setText($(id), `${counted(count, `${id} sentence`)}…`);
    }
    if (!sheet) return setText($("document-progress"), ""), {};
    const facts = [`${this.facts.done.toLocaleString("en")} of ${counted(this.facts.sentences, "sentence")} done`];
    if (this.unsaved) facts.push(`${this.unsaved} edited and not saved`);
    if (this.isPending && this.wantsSuggestions) facts.push("pre-annotating…");
    setText($("document-progress"), facts.join(", "));
    $("document-flags").replaceChildren(...drawFlags(line));
    const seen = this.unsavedSeen().length;
    return {
      controls: this.controls(),
      types: true,
      save: this.maySave ? "Save sentence" : this.isFinished ? "Next document" : "Next unread",
      saveSeen: seen > 0 && `Save ${seen.toLocaleString("en")} seen`,
      remove: true,
      letters: !line.whole,
      skip: line.state === "unread" && !line.locked && "Skip",
      neither: this.suggestions.size > 0 && "Next doubt",
      flag: true,
      canUndo: sheet.editor.past.length > 0,
      canRedo: sheet.editor.future.length > 0,
    };
  }

  get unsaved() {
    const elsewhere = this.before || this.after ? drafts.ids(this.key).filter((id) => !this.isInPart(id) && !drafts.get(id).isSetAside) : [];
    return [...this.sheet.drafted].filter((number) => !this.sheet.setAside.has(number)).length + elsewhere.length;
  }

  get isPartFinished() {
    return !this.sheet.lines.some((line, number) => this.sheet.needsSaving(number));
  }

  get isFinished() {
    return this.isPartFinished && (!(this.before || this.after) || this.facts.done >= this.facts.sentences);
  }

  // Acting

  commits({ name }) {
    return ["save", "saveSeen", "skip"].includes(name);
  }

  changed() {
    const { editor, passage } = this.sheet ?? {};
    if (editor?.selection) Object.assign(this, { current: passage.lineAt(editor.cursor), isPicked: true });
    super.changed();
    this.wasInView = this.surface?.shows(this.current);
  }

  act(gesture) {
    const { sheet, current } = this;
    const { name } = gesture;
    if (!sheet) return false;
    if (this.edit(gesture, sheet.passage.stretch(current), sheet.passage.starts[current])) return true;
    if (name === "undo" || name === "redo") this.reverse(name === "redo");
    else if (name === "save" && !this.maySave && this.isFinished) this.app.act("nextDocument");
    else if (name === "save" && !this.maySave && this.isPartFinished) this.enter({ around: this.after ? this.ends[1] : null });
    else if ((name === "save" || name === "skip") && !this.mayAnswer(current)) this.app.notify("To add your version, press “Be the second annotator”, or begin to mark.");
    else if ((name === "save" || name === "skip") && !this.surface.shows(current)) this.catchUp();
    else if (name === "save") this.maySave ? this.isSeenWhole(current) && this.save([current]) : this.advance();
    else if (name === "saveSeen") this.save(this.unsavedSeen());
    else if (name === "skip" && this.line.state === "unread") this.send([sheet.answerWith(current, null)]);
    else if (name === "earlier" || (name === "back" && !current && this.before)) this.enter({ around: this.ends[0] - 1 });
    else if (name === "later" || (name === "forward" && current === sheet.lines.length - 1 && this.after)) this.enter({ around: this.ends[1] });
    else if (name === "back" || name === "forward") this.goTo(current + (name === "back" ? -1 : 1), true);
    else if (name === "cancel") this.goTo(current);
    else if (name === "agree") Object.assign(this, { hasAgreed: true }).app.render();
    else return false;
    return true;
  }

  goTo(number, isPicked = false) {
    const { editor, passage, lines } = this.sheet;
    this.current = Math.min(Math.max(number, 0), lines.length - 1);
    editor.selection = null;
    this.isPicked = isPicked;
    this.changed();
    this.surface.reveal(passage.starts[this.current + 1] - 1);
    this.surface.reveal(passage.starts[this.current]);
  }

  // The annotator has scrolled away, and must see a sentence before answering it.
  catchUp() {
    const visible = this.surface.visible().sort((a, b) => a - b);
    this.goTo(visible.find((number) => this.sheet.needsSaving(number)) ?? visible[0] ?? this.current);
    this.app.shown();
  }

  // To the next sentence that is not saved.
  advance() {
    const count = this.sheet.lines.length;
    let step = 1;
    while (step <= count && !this.sheet.needsSaving((this.current + step) % count)) step += 1;
    this.goTo(step > count ? this.current : (this.current + step) % count);
    this.app.shown();
  }

  save(numbers) {
    const firsts = new Set(numbers.map((number) => this.sheet.groupOf(number).first));
    if (firsts.size) this.send([...firsts].map((number) => this.sheet.answer(number)));
  }

  send(passages) {
    const { key, line } = this;
    const wasInView = this.surface.shows(this.current);
    this.app.change("save", { passages, seconds: this.stopwatch.read() }, ({ notice }) => {
      this.stopwatch.reset();
      this.isPicked = false;
      if (this.key !== key || !this.sheet) return;
      for (const { lines, marks } of passages) if (!marks) this.sheet.skipped(lines[0][0]);
      const areCurrent = passages.map((passage) => !passage.marks || this.sheet.saved(passage));
      if (areCurrent.includes(false)) this.app.notify(`Saved, but not what you marked after that. Enter saves that too. ${notice}`);
      else if (passages.length > 1) this.app.notify(`Saved ${counted(passages.length, "sentence")}. ${notice}`);
      const goesOn = this.line.id === line.id && !areCurrent.includes(false);
      if (goesOn && !wasInView) this.catchUp();
      return this.update().then(() => this.sheet && goesOn && !this.sheet.needsSaving(this.current) && this.advance());
    });
  }

  reverse(isRedo) {
    this.app.change("undo", { is_redo: isRedo, show: false }, async ({ reversed }) => {
      await this.update();
      const numbers = reversed.map((id) => this.sheet?.passage.numbers.get(id)).filter((number) => number !== undefined);
      if (numbers.length) this.goTo(numbers.reduce((a, b) => Math.min(a, b)));
      else if (reversed.length) this.app.notify(`That step was in another ${this.before || this.after ? "part or " : ""}document. ${isRedo ? "It is saved again." : "It is taken back, and Redo saves it again."}`);
    });
  }
}

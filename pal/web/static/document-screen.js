// One whole document, pre-annotated. Each sentence is saved when the annotator says that it is right.

import { $, counted, drawFields, drawFlags, setText } from "./drawing.js";
import { Marking } from "./marking.js";
import { drafts, Stopwatch } from "./memory.js";
import { Sheet } from "./sheet.js";

const AHEAD = 150; // sentences that are pre-annotated at a time
const ASK_AGAIN_MS = 200;
const SEEN_AFTER_MS = 400; // of standing still, so that what only scrolled past is not seen

export class DocumentScreen extends Marking {
  constructor(app) {
    super(app, $("text"), $("text-card"));
    Object.assign(this, { stopwatch: new Stopwatch(), current: 0, seen: new Set() });
    this.scroller.addEventListener("scroll", () => this.watch(), { passive: true });
  }

  get line() {
    return this.sheet?.lines[this.current];
  }

  // With no `key`, the document that was open.
  enter({ key = this.key, sentence } = {}) {
    this.surface?.close();
    this.container.replaceChildren();
    Object.assign(this, { key, sheet: null, surface: null, isPending: false, suggestions: new Map(), seen: new Set(), asked: new Set() });
    this.stopwatch.reset();
    return this.app.read("document", { key }, (reply) => {
      if (this.key !== key || this.app.screen !== this) return;
      this.build(reply);
      const { lines, passage } = this.sheet;
      this.current = passage.numbers.get(sentence) ?? Math.max(lines.findIndex((line) => line.state === "unread"), 0);
      this.scroller.scrollTop = 0;
      this.surface.refresh();
      if (this.current) this.surface.reveal(passage.starts[this.current], "center");
      this.app.shown();
      this.app.render();
      this.suggest();
      this.watch();
    });
  }

  build({ lines, document, next, version }) {
    const old = this.sheet;
    const top = old && old.passage.starts[Math.min(...this.surface.visible(), old.lines.length - 1)];
    const height = old && this.surface.pieceAt(top).getBoundingClientRect().top;
    for (const line of lines) if (line.state !== "unread") this.suggestions.delete(line.id);
    Object.assign(this, { document, next, version });
    const sheet = (this.sheet = new Sheet(lines, drafts, { suggestions: this.suggestions }));
    if (old) this.current = sheet.passage.lineAt(old.passage.starts[this.current]);
    if (old?.editor.selection?.end <= sheet.passage.end) sheet.editor.selection = old.editor.selection;
    const describe = (number) => {
      const { state, locked } = sheet.lines[number];
      return `${locked && state !== "taken" ? "locked" : state}${sheet.isEdited(number) ? " edited" : ""}${number === this.current ? " current" : ""}`;
    };
    this.draw({ describe, doubts: (number) => sheet.doubts(number) });
    if (old) this.scroller.scrollTop += this.surface.pieceAt(top).getBoundingClientRect().top - height;
    $("document-fields").replaceChildren(...drawFields(document));
  }

  async poll() {
    if (!(await this.app.poll("status")) || this.app.screen !== this) return;
    if (!this.sheet) return this.enter();
    if (this.app.status.version !== this.version) await this.update();
    this.suggest();
  }

  // Take in what has changed in the project, here or elsewhere.
  async update(isWhole = false) {
    const { key } = this;
    let isStale = false;
    await this.app.read("document", () => ({ key, since: isWhole ? -1 : this.version }), (reply) => {
      if (this.key !== key || !this.sheet || this.app.screen !== this) return;
      if (reply.lines) this.build(reply);
      else isStale = !reply.changed.every((line) => this.sheet.update(line));
      Object.assign(this, { version: reply.version, next: reply.next });
      this.surface.refresh();
      this.app.render();
    });
    if (isStale) await this.update(true);
  }

  // Suggestions

  get wantsSuggestions() {
    return this.app.mode !== "plain";
  }

  isWaiting(number) {
    const line = this.sheet.lines[number];
    return line.state === "unread" && !line.test && !line.locked && !this.asked.has(line.id);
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
      if (!this.sheet.suggest(id, suggestion)) continue;
      this.seen.delete(id); // as it is now
      if (id === this.line.id) this.app.shown();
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
    if (!this.sheet || !this.wasInView || this.surface.shows(this.current)) return;
    this.surface.reveal(this.sheet.editor.cursor ?? this.sheet.passage.starts[this.current], "center");
  }

  watch() {
    this.wasInView = this.surface?.shows(this.current);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      if (!this.sheet || this.app.screen !== this) return;
      for (const number of this.surface.visible()) this.seen.add(this.sheet.lines[number].id);
      this.app.render();
      if (!this.isPending) this.suggest();
    }, SEEN_AFTER_MS);
  }

  // The unsaved sentences that have been on screen, or edited.
  unsavedSeen() {
    const { sheet } = this;
    const seen = [...this.seen].map((id) => sheet.passage.numbers.get(id)).filter((number) => number !== undefined);
    return [...new Set([...seen, ...sheet.drafted])].filter((number) => sheet.needsSaving(number)).sort((a, b) => a - b);
  }

  render() {
    const { sheet, line } = this;
    setText($("document-name"), sheet ? this.document.name : "Loading…");
    $("document-test").hidden = !sheet?.lines.some((own) => own.test);
    $("document-overlap").hidden = !sheet?.lines.some((own) => own.overlap);
    $("document-fields").hidden = !sheet;
    if (!sheet) return setText($("document-progress"), ""), {};
    const open = sheet.lines.filter((own) => own.state !== "dropped");
    const done = open.filter((own) => own.state !== "unread").length;
    const facts = [`${done.toLocaleString("en")} of ${counted(open.length, "sentence")} done`];
    if (sheet.drafted.size) facts.push(`${sheet.drafted.size} edited and not saved`);
    if (this.isPending && this.wantsSuggestions) facts.push("pre-annotating…");
    setText($("document-progress"), facts.join(", "));
    $("document-flags").replaceChildren(...drawFlags(line));
    const seen = this.unsavedSeen().length;
    return {
      types: true,
      save: this.isFinished ? (this.next ? "Next document" : "All documents") : sheet.needsSaving(this.current) ? "Save sentence" : "Next unread",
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

  get isFinished() {
    return !this.sheet.drafted.size && !this.sheet.lines.some((line) => line.state === "unread" && !line.locked);
  }

  // Acting

  commits({ name }) {
    return ["save", "saveSeen", "skip"].includes(name);
  }

  changed() {
    const { editor, passage } = this.sheet ?? {};
    if (editor?.selection) this.current = passage.lineAt(editor.cursor);
    super.changed();
    this.wasInView = this.surface?.shows(this.current);
  }

  act(gesture) {
    const { sheet, current } = this;
    const { name } = gesture;
    if (!sheet) return false;
    if (this.edit(gesture, sheet.passage.stretch(current), sheet.passage.starts[current])) return true;
    if (name === "undo" || name === "redo") this.reverse(name === "redo");
    else if (name === "save" && this.isFinished) this.app.go(...(this.next ? ["document", { key: this.next }] : ["documents"]));
    else if ((name === "save" || name === "skip") && !this.surface.shows(current)) this.catchUp();
    else if (name === "save") sheet.needsSaving(current) ? this.save([current]) : this.advance();
    else if (name === "saveSeen") this.save(this.unsavedSeen());
    else if (name === "skip" && this.line.state === "unread") this.send([sheet.answerWith(current, null)]);
    else if (name === "neither") this.nextDoubt();
    else if (name === "back" || name === "forward") this.goTo(current + (name === "back" ? -1 : 1));
    else if (name === "cancel") this.goTo(current);
    else return false;
    return true;
  }

  goTo(number) {
    const { editor, passage, lines } = this.sheet;
    this.current = Math.min(Math.max(number, 0), lines.length - 1);
    editor.selection = null;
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

  nextDoubt() {
    const { editor, passage } = this.sheet;
    const from = editor.selection?.start ?? passage.starts[this.current] - 1;
    const places = this.sheet.doubtfulPlaces();
    const place = places.find(([start]) => start > from) ?? places[0];
    if (!place) return this.app.notify("The model has no doubts about the unread sentences that it has tagged.");
    editor.select(place, "chunk");
    this.moved();
  }

  save(numbers) {
    const firsts = new Set(numbers.map((number) => this.sheet.groupOf(number).first));
    if (firsts.size) this.send([...firsts].map((number) => this.sheet.answer(number)));
  }

  send(passages) {
    const { key, line } = this;
    const wasInView = this.surface.shows(this.current);
    this.app.change("save", { passages, seconds: this.stopwatch.read() }, () => {
      this.stopwatch.reset();
      if (this.key !== key || !this.sheet) return;
      const areCurrent = passages.map((passage) => !passage.marks || this.sheet.saved(passage));
      if (areCurrent.includes(false)) this.app.notify("Saved, but not what you marked after that. Enter saves that too.");
      else if (passages.length > 1) this.app.notify(`Saved ${counted(passages.length, "sentence")}.`);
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
      else if (reversed.length) this.app.notify(`That step was in another document. ${isRedo ? "It is saved again." : "It is taken back, and Redo saves it again."}`);
    });
  }
}

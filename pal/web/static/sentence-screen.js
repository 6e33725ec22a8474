// One sentence at a time, among its neighbours: a choice between taggings, quick questions, or the editor.

import { Asking } from "./asking.js";
import { directionOf } from "./direction.js";
import { $, button, counted, drawFields, drawFlags, drawLine, element, setText } from "./drawing.js";
import { TYPE_KEYS } from "./keys.js";
import { HOW_TO_SELECT, Marking } from "./marking.js";
import { drafts, lasting, Stopwatch, tab } from "./memory.js";
import { layerName } from "./menu.js";
import { same, shifted, sorted } from "./passage.js";
import { closePairs, questions } from "./questions.js";
import { partInView, Seen, showFrom } from "./seen.js";
import { joinedId, Sheet } from "./sheet.js";
import { tagger } from "./tags.js";

const REACHES = [1, 4, 15]; // sentences on each side
const UNASKED_MS = 1_000; // for which a choice that came unasked cannot be made
const STATES = { labelled: "Labelled", skipped: "Skipped", unread: "Unread", taken: "Answered by someone else" };

export class SentenceScreen extends Marking {
  constructor(app) {
    super(app, $("editor"), $("editor-card"));
    Object.assign(this, { task: null, ending: null, editing: false, reach: 0, stopwatch: new Stopwatch(), asking: new Asking(app, () => this.answered(), () => this.keepInView()) });
    $("alternatives").addEventListener("scroll", () => this.watch(), { passive: true, capture: true });
  }

  get held() {
    return this.task && { ticket: this.task.ticket, sentence: this.task.sentence, mode: this.task.mode, basis: this.task.basis };
  }

  get line() {
    return this.task && this.sheet.lines[this.sheet.focus];
  }

  get place() {
    return this.task?.document && { key: this.task.document.key, sentence: this.task.sentence };
  }

  // With a `sentence` it shows that one, and goes back to the screen `from` afterwards.
  enter({ sentence, isSecondLook = false, from = null } = {}) {
    this.from = from;
    this.stopwatch.reset();
    this.isAway = true;
    if (sentence) return this.request("open", { sentence, is_second_look: isSecondLook });
    return this.request(this.app.status ? "resume" : "look"); // a reload stays where it was
  }

  request(action, details = {}) {
    return this.app.read(action, details, (reply) => this.show(reply));
  }

  poll() {
    return this.app.poll("look", (reply) => this.show(reply));
  }

  show({ task, ending, majorities }) {
    const old = this.task;
    const facts = (own) => own && [own.ticket, own.lines.map((line) => [line.version, line.flags])];
    const isNew = task?.ticket !== old?.ticket;
    Object.assign(this, { ending, majorities });
    if (!this.isAway && same(facts(task), facts(old))) return this.app.render();
    this.isAway = false;
    // After a restart the server knows the sentence again, but not what it had suggested.
    if (task && !task.opened && task.ticket !== tab.asked?.ticket) {
      const { ticket, suggested, doubts, alternatives, about, disputed } = task;
      tab.asked = { ticket, suggested, doubts, alternatives, about, disputed };
    }
    if (task && !isNew) this.task = { ...old, lines: task.lines };
    else this.task = task && task.ticket === tab.asked?.ticket ? { ...task, ...tab.asked } : task;
    if (isNew) Object.assign(this, { seen: new Seen(), pointer: null, isNewcomer: !lasting.get("has marked") });
    if (task) this.open(isNew);
    else this.asking.follow(null);
    if (task && isNew) {
      const isUnasked = task.mode === "choose" && old && !this.hasChosen && !this.app.isSwitching;
      const { modes, batch_left } = this.app.status;
      this.hasChosen ||= task.mode === "choose";
      this.awaitsModel = !task.opened && !["adjudicate", "quick"].includes(task.mode) && batch_left === null && !modes.includes("choose");
      this.app.shown(isUnasked ? UNASKED_MS : undefined);
      if (isUnasked) this.app.notify("The model is ready: now choose between its two best taggings.");
      this.stopwatch.reset();
    }
    this.app.render();
    if (task) this.bringIntoView();
    this.watch();
  }

  open(isNew) {
    const { task } = this;
    const selection = !isNew && this.sheet.editor.selection;
    this.beforeEditing = null;
    const suggestions = new Map(task.suggested ? [[task.sentence, { marks: task.suggested, doubts: task.doubts }]] : []);
    this.sheet = new Sheet(task.lines, drafts, { focus: task.sentence, suggestions, menu: this.app.menu });
    if (selection?.end <= this.sheet.passage.end) this.sheet.editor.selection = selection;
    const hasOwnMarks = this.sheet.drafted.size || (this.line.returned?.length && (task.picked ?? null) === null);
    const asks = this.app.mode === "quick" && this.line.state === "labelled" && (isNew || !this.editing);
    this.asking.follow(asks ? this.sheet.editor : null);
    this.editing = !this.asking.question && Boolean(!task.alternatives.length || hasOwnMarks || (!isNew && this.editing));
    this.drawAll();
  }

  // Drawing

  drawAll() {
    const { sheet, task } = this;
    const { focus, passage } = sheet;
    const doubts = shifted(task.disputed, passage.starts[focus]);
    const group = () => sheet.groupOf(focus);
    const [first, last] = [group().first - REACHES[this.reach], group().last + REACHES[this.reach]];
    this.drawnFrom = [first, last];
    this.draw({
      isShown: (number) => first <= number && number <= last,
      describe: (number) => (group().numbers.includes(number) ? "focus" : "neighbour"),
      doubts: () => this.asking.question?.marks ?? (doubts.length ? doubts : sheet.doubts(focus)),
    });
    const others = (from, to) => sheet.lines.map((_, number) => number).filter((n) => from <= n && n <= to);
    // A version may have a mention that runs into a neighbour, which is then part of each card.
    const reached = [focus, ...shifted(task.alternatives.flat(), passage.starts[focus]).flatMap((mark) => passage.linesOf(mark))];
    this.inCards = others(Math.min(...reached), Math.max(...reached));
    this.drawContext($("before"), others(this.inCards[0] - REACHES[this.reach], this.inCards[0] - 1));
    this.drawContext($("after"), others(this.inCards.at(-1) + 1, this.inCards.at(-1) + REACHES[this.reach]));
    $("alternatives").replaceChildren(...task.alternatives.map((marks, pick) => this.drawCard(marks, pick, doubts)));
    const { document } = task;
    const name = document && button("link", () => this.app.perform({ name: "document" }), element("bdi", "", document.name));
    const place = document && element("span", "field", `sentence ${document.number} of ${document.sentences}`);
    $("source").replaceChildren(...(document ? [name, place, ...drawFields(document)] : []), ...drawFlags(this.line));
  }

  drawRun(node, numbers, options) {
    const { passage, lines } = this.sheet;
    const { types, language } = this.app.project;
    node.dir = directionOf(numbers.flatMap((number) => lines[number].tokens), language);
    node.replaceChildren(...numbers.flatMap((number) => [...drawLine(passage, number, { types, tags: tagger(options.marks, passage, this.app.menu), ...options }), " "]));
    node.lastChild?.remove();
    return node;
  }

  drawContext(node, numbers) {
    this.drawRun(node, numbers, { marks: this.sheet.editor.surroundings }).hidden = !numbers.length;
  }

  drawCard(own, pick, doubts) {
    const { focus, passage } = this.sheet;
    const marks = sorted(shifted(own, passage.starts[focus]));
    const sentence = this.drawRun(element("span", "sentence"), this.inCards, { marks, doubts });
    const earlier = this.task.picked === pick && element("span", "earlier", "Your earlier choice");
    const about = this.task.about?.some((facts) => facts.length) && element("bdi", "about", this.task.about[pick].join("; ") || "None of those details");
    let press = null;
    // A drag is an attempt to mark, and never a choice.
    const choose = (event) => {
      const isDrag = event.detail && press && Math.hypot(event.clientX - press.x, event.clientY - press.y) > 6;
      if (!isDrag) return event.detail < 2 && this.app.perform({ name: "type", number: pick });
      this.setEditing(true);
      this.app.notify("Nothing is chosen. Mark the mentions here, or press Esc to go back to the choice.");
    };
    const card = button("card alternative", choose, element("kbd", "", TYPE_KEYS[pick]?.toUpperCase()), sentence, about, earlier);
    card.addEventListener("pointerdown", (event) => (press = { x: event.clientX, y: event.clientY }));
    return card;
  }

  bringIntoView() {
    const { focus, passage, editor } = this.sheet;
    if (this.asking.question) return this.asking.question.marks.toReversed().forEach(([start]) => this.surface.reveal(start));
    if (this.editing) {
      this.scroller.scrollTop = 0;
      this.surface.reveal(passage.starts[focus + 1] - 1);
      return this.surface.reveal(editor.cursor ?? this.firstPlace());
    }
    $("before").scrollTop = $("before").scrollHeight;
    for (const card of $("alternatives").children) card.querySelector(".disputed")?.scrollIntoView({ block: "center" });
  }

  keepInView() {
    if (this.task) this.bringIntoView();
  }

  firstPlace() {
    return this.sheet.passage.starts[this.sheet.focus] + Math.max(this.task.disputed[0]?.[0] ?? 0, 0);
  }

  prompt() {
    const { task, line } = this;
    if (!task) return this.ending?.title ?? "Loading…";
    if (this.asking.question) return this.asking.question.text;
    if (task.place) return `Your earlier answer ${task.place[0]} of ${task.place[1]}`;
    if (!this.editing) return `Which ${task.mode === "adjudicate" ? "version" : "tagging"} is right?`;
    if (line.locked) return "This sentence cannot be changed here";
    return task.mode === "plain" || (task.mode === "overlap" && !task.suggested) || (line.test && !task.suggested?.length && !task.opened) ? "Mark the mentions" : "Correct the mentions";
  }

  hint() {
    const { task, line } = this;
    const unchecked = task?.unchecked?.map(layerName).join(", ");
    const facts = [
      task && this.isAudit && "This is an audit's random sample. Mark everything: a skipped sentence counts as all wrong, and lowers the figures.",
      unchecked && `Nobody has checked this sentence for ${unchecked}. Saving it says that you have.`,
      task && this.editing && !line.locked && this.isNewcomer && HOW_TO_SELECT,
    ];
    return facts.filter(Boolean).join(" ");
  }

  get isAudit() {
    return Boolean(this.line?.audit || this.task?.audit);
  }

  // Returns what the dock is to offer.
  render() {
    const { task, ending, editing, line } = this;
    setText($("prompt"), this.prompt());
    this.container.classList.toggle("quiet", task?.mode === "correct");
    setText($("hint"), this.hint());
    $("test-badge").hidden = !line?.test;
    $("audit-badge").hidden = !task || !this.isAudit;
    $("draft-badge").hidden = !(task?.opened || task?.mode === "quick") || !this.sheet.drafted.size;
    $("overlap-badge").hidden = task?.mode !== "overlap" && !(task?.opened && line.overlap);
    setText($("neither").querySelector("span"), `${task?.alternatives.length > 2 ? "None of these" : "Neither"}, let me edit`);
    $("state-badge").hidden = !task?.opened;
    if (task?.opened) setText($("state-badge"), STATES[line.state] ?? "Deleted");
    $("source").hidden = !task || !$("source").children.length;
    $("choosing").hidden = !task || editing || Boolean(this.asking.question);
    $("editor-card").hidden = !task || !$("choosing").hidden;
    $("ending").hidden = Boolean(task) || !ending;
    if (!task && ending) {
      setText($("why"), ending.why);
      if (!same(this.steps, ending.steps)) $("steps").replaceChildren(...ending.steps.map((step) => element("li", "", step)));
      this.steps = ending.steps;
      $("take").hidden = !ending.can_take;
      $("go-on").hidden = !ending.can_go_on;
    }
    const chunks = task && this.sheet.groupOf(this.sheet.focus).marks.length;
    const isEditing = Boolean(task) && editing && !line.locked;
    return {
      mode: task && !task.opened && ["correct", "plain"].includes(task.mode) && this.app.mode === "choose" && this.awaitsModel ? task.mode : undefined,
      controls: isEditing ? this.controls() : {},
      types: isEditing,
      save: isEditing && this.saveLabel(chunks),
      remove: isEditing,
      letters: isEditing && !line.whole,
      cancel: Boolean(task) && (task.opened || (editing && (task.alternatives.length > 0 || task.mode === "quick"))),
      skip: Boolean(task) && this.maySkip() && (["adjudicate", "quick"].includes(task.mode) ? "Later" : "Skip"),
      majority: this.majorities > 0 ? `Accept ${this.majorities.toLocaleString("en")} ${this.majorities > 1 ? "majorities" : "majority"}` : undefined,
      more: Boolean(task) && task.lines.length > 1 && (this.reach === REACHES.length - 1 ? "Less" : "Context"),
      flag: Boolean(task),
      back: true,
      forward: Boolean(task?.place),
      canUndo: isEditing && this.sheet.editor.past.length > 0,
      canRedo: isEditing && this.sheet.editor.future.length > 0,
    };
  }

  saveLabel(chunks) {
    const isJoined = this.sheet.groupOf(this.sheet.focus).numbers.length > 1;
    return (chunks ? `Save ${counted(chunks, "mention")}` : "Save with no mentions") + (isJoined ? ", joining sentences" : "");
  }

  maySkip() {
    return this.line.state === "unread" || this.task.mode === "quick" || (this.line.state === "labelled" && Boolean(this.task.place));
  }

  // Acting

  chunks() {
    return this.sheet.groupOf(this.sheet.focus).marks;
  }

  commits({ name, number }) {
    return name === "save" || name === "skip" || (name === "type" && !this.editing && (Boolean(this.asking.question) || number < this.task?.alternatives.length));
  }

  changed() {
    const { editor, passage } = this.sheet;
    const touched = editor.stretch ? passage.linesOf(editor.stretch) : [];
    if (editor.selection) this.keepMode();
    if (touched.some((number) => number < this.drawnFrom[0] || number > this.drawnFrom[1]) && this.reach < REACHES.length - 1) {
      this.reach += 1;
      this.drawAll();
    }
    super.changed();
  }

  // Once 1 and 2 have been types for the annotator, they become choices only when that is agreed.
  keepMode() {
    if (this.awaitsModel) this.app.putOffChoosing(this.task.mode === "overlap" ? this.app.effectiveMode : this.task.mode);
  }

  act(gesture) {
    const { task, sheet } = this;
    const { name } = gesture;
    if (task && this.editing && this.edit(gesture, sheet.groupOf(sheet.focus).stretch, this.firstPlace())) return true;
    if (this.asking.question && !this.app.saving && this.asking.act(gesture, this.app.dialogs.codes)) return true;
    if ((name === "undo" || name === "redo") && this.asking.question && sheet.editor[name]()) this.askOn();
    else if (name === "undo" || name === "redo") this.reverse(name === "redo");
    else if (name === "goOn") this.app.read("workon", { batch: "" }, () => this.poll());
    else if (name === "back" || (name === "forward" && task?.place)) this.leave(name);
    else if (name === "take") this.request("take");
    else if (name === "majority") this.app.change("majority", { held: this.held }, (reply) => this.show(reply));
    else if (!task) return false;
    else if (name === "type" && !this.editing && gesture.number < task.alternatives.length) {
      if (this.isCardSeen(gesture.number)) this.answer(sheet.answerWith(sheet.focus, task.alternatives[gesture.number]), gesture.number);
    } else if (name === "neither" && !this.editing) this.setEditing(true);
    else if (name === "save" && this.editing) this.save();
    else if (name === "skip" && this.maySkip()) this.answer(sheet.answerWith(sheet.focus, null));
    else if (name === "cancel") this.cancel(gesture.isKey);
    else if (name === "more" || name === "less") {
      this.reach = (this.reach + (name === "more" ? 1 : REACHES.length - 1)) % REACHES.length;
      this.drawAll();
      this.app.render();
      this.bringIntoView();
    } else return false;
    return true;
  }

  // Quick questions

  askOn() {
    this.sheet.editor.selection = null;
    this.sheet.keepDrafts();
    this.asking.follow(this.sheet.editor);
    this.editing = !this.asking.question;
    this.changed();
    this.bringIntoView();
  }

  // The last answer saves the sentence.
  answered() {
    const { editor, focus } = this.sheet;
    if (!questions(editor, this.app.menu).next().done) {
      this.askOn();
      return this.app.shown();
    }
    closePairs(editor);
    this.sheet.keepDrafts();
    this.answer(this.sheet.answer(focus));
  }

  // What has been seen

  look() {
    if (!this.task || this.app.dialogs.isOpen) return;
    super.look();
    const stretch = this.cardStretch();
    $("alternatives").querySelectorAll(".sentence").forEach((node, pick) => this.seen.add(`card ${pick}`, "", partInView(node, node, stretch)));
  }

  cardStretch() {
    const { starts } = this.sheet.passage;
    return [starts[this.inCards[0]], starts[this.inCards.at(-1) + 1]];
  }

  // If not, all the cards show the rest.
  isCardSeen(pick) {
    const [start, end] = this.cardStretch();
    const unseen = this.seen.firstUnseen(`card ${pick}`, "", end - start);
    if (unseen === null) return true;
    this.holdBack();
    for (const node of $("alternatives").querySelectorAll(".sentence")) showFrom(node, start + unseen);
    return false;
  }

  setEditing(editing) {
    this.editing = editing;
    this.beforeEditing = this.sheet.editor.marks;
    if (editing) this.asking.follow(null);
    this.surface.refresh();
    this.app.touched();
    this.app.render();
    this.bringIntoView();
  }

  cancel(isKey) {
    const { editor, drafted } = this.sheet;
    if (isKey && editor.selection && drafted.size && (this.task.opened || this.task.mode === "quick")) {
      editor.selection = null;
      return this.moved("Esc once more cancels your changes.");
    }
    if (this.task.opened) {
      const hadDraft = this.sheet.drafted.size && !this.app.saving;
      if (hadDraft) this.sheet.dropDraft(this.sheet.focus);
      return this.leave("resume")?.then(() => hadDraft && this.app.notify("Cancelled. The sentence stays as it was saved."));
    }
    if (this.editing && this.task.mode === "quick") {
      editor.change(this.beforeEditing ?? this.sheet.origin);
      return this.askOn();
    }
    if (this.editing && this.task.alternatives.length) return this.setEditing(false);
    this.sheet.editor.selection = null;
    this.changed();
  }

  leave(action) {
    if (this.app.isSaving()) return;
    const hasDraft = this.task?.opened && this.sheet.drafted.size;
    const done = action === "resume" && this.from ? this.app.go(this.from) : this.request(action);
    if (hasDraft) done.then(() => this.app.notify("Your changes to that sentence are not saved. They are kept for when you open it again."));
    return done;
  }

  save() {
    const answer = this.sheet.answer(this.sheet.focus);
    if (this.app.isSaving()) return void (this.savesAgain = true);
    if (!this.isSeenWhole(this.sheet.focus)) return;
    this.keepMode();
    this.answer(answer);
  }

  answer(passage, pick = null) {
    const { sheet, task } = this;
    const start = sheet.passage.starts[sheet.focus];
    const before = sheet.groupOf(sheet.focus).marks;
    this.savesAgain = false;
    const neighbours = passage.marks && pick === null ? sheet.neighbours() : [];
    const details = { passage, neighbours, pick, seconds: this.stopwatch.read(), held: this.held };
    this.app.change("answer", details, (reply) => {
      const present = this.sheet.groupOf(this.sheet.focus).marks;
      const isLate = passage.marks && !same(shifted(present, -this.sheet.passage.starts[this.sheet.focus]), shifted(before, -start));
      if (isLate) {
        this.sheet.saved(passage);
        return void this.reopen(joinedId(passage.lines));
      }
      if (passage.marks && reply.recorded) this.sheet.dropDraft(this.sheet.focus);
      else if (reply.recorded) this.sheet.skipped(task.sentence);
      if (task.opened && this.from) this.app.go(this.from);
      else if (this.app.screen === this) this.show(reply);
    });
  }

  // Marks that were made while an answer was on its way go into a revision of it.
  async reopen(sentence) {
    await this.request("open", { sentence });
    if (this.savesAgain) this.save();
    else this.app.notify("Your answer is saved, but not what you marked after it. Enter saves that too.");
  }

  reverse(isRedo) {
    this.app.change("undo", { is_redo: isRedo, held: this.held }, (reply) => this.show(reply));
  }
}

// The annotation page: which screen is shown, who is annotating, and where each gesture goes.

import { call, Connection, Refusal } from "./connection.js";
import { Dialogs } from "./dialogs.js";
import { DocumentScreen } from "./document-screen.js";
import { $, setText } from "./drawing.js";
import { FindScreen } from "./find-screen.js";
import { buildFrame, renderFrame } from "./frame.js";
import { gestureOf, Guard, SETTLING_MS } from "./keys.js";
import { ListScreen } from "./list-screen.js";
import { drafts, lasting, newId, tab } from "./memory.js";
import { Menu } from "./menu.js";
import { outbox } from "./outbox.js";
import { OverviewScreen } from "./overview-screen.js";
import { same } from "./passage.js";
import { SentenceScreen } from "./sentence-screen.js";

const PAGES = { pageOn: 1, more: 1, pageBack: -1, less: -1 };
const REPEATS = /^(move|start|end|page)/; // the gestures that a held key repeats
const LATER = "The new mode begins with the next sentence.";
const WAITING = "Your last answer is still waiting to be saved.";
const POLL_MS = 1_500;
const LEFT_OVER_MS = 5_000; // after which another tab's change is sent from here too
const FIRST_LOOK_MS = 10_000; // within which a model replaces an untouched first sentence

class App {
  constructor(project) {
    Object.assign(this, { project, menu: new Menu(project), lastType: project.types[0], byLetters: false, guard: new Guard() });
    Object.assign(this, { status: null, saving: false, fault: "", refusal: "", isTouched: false });
    // A name that was typed in stays, unless the server has since been given another.
    const named = lasting.get("annotator");
    tab.annotator ??= named?.instead === project.annotator && !project.is_link ? named.name : project.annotator;
    if (!tab.mode) Object.assign(tab, { mode: project.mode, wanted: project.wanted });
    this.connection = new Connection({
      identity: () => this.identity,
      onReply: (reply) => this.hear(reply),
      onFault: (fault) => Object.assign(this, { fault }).render(),
    });
    buildFrame(this);
    this.dialogs = new Dialogs(this);
    this.screens = {
      annotate: new SentenceScreen(this),
      document: new DocumentScreen(this),
      documents: new ListScreen(this),
      find: new FindScreen(this),
      overview: new OverviewScreen(this),
    };
    document.addEventListener("keydown", (event) => this.guard.isEcho(event.key, this.dialogs.isOpen) && event.preventDefault(), true);
    document.addEventListener("keydown", (event) => this.press(event));
    addEventListener("resize", () => this.screen.keepInView?.());
    addEventListener("pagehide", () => this.connection.leave());
    addEventListener("popstate", ({ state }) => state && this.go(state.name, state.details, false));
    const { name, details } = history.state ?? { name: project.screen, details: {} };
    this.sendLeftOvers(0);
    this.go(name, details, false);
    this.dialogs.readGuidelines();
    this.startedAt = performance.now();
    setInterval(() => !this.connection.waiting && !this.saving && (this.sendLeftOvers(LEFT_OVER_MS) || this.screen.poll()), POLL_MS);
  }

  get identity() {
    const reading = (this.screenName === "document" && this.screen.key) || "";
    return { tab: tab.id, annotator: this.annotator, mode: this.mode, held: this.screens.annotate.held, reading };
  }

  get annotator() {
    return tab.annotator;
  }

  get screen() {
    return this.screens[this.screenName];
  }

  go(name, details = {}, isNew = true) {
    this.screenName = name;
    const state = { name, details: name === "document" ? details : {} };
    if (!same(state, history.state)) history[isNew ? "pushState" : "replaceState"](state, "");
    for (const own of document.querySelectorAll("main > section")) own.hidden = own.dataset.screen !== name;
    const entered = this.screen.enter(details);
    this.render();
    return Promise.resolve(entered);
  }

  // Where a reload is to come back to.
  remember(details) {
    history.replaceState({ name: this.screenName, details }, "");
  }

  render() {
    if (this.screen) renderFrame(this, this.screen.render());
  }

  notify(text) {
    setText($("notice"), text);
  }

  // The server

  hear(reply) {
    const { status } = this;
    this.status = reply;
    if (reply.notice) this.notify(reply.notice);
    if (status && status.run !== reply.run) this.followRestart();
    const task = this.screens.annotate.task;
    const hasArrived = status && !["adjudicate", "quick"].includes(this.mode) && !status.modes.includes(this.mode) && reply.modes.includes(this.mode);
    if (hasArrived && task && !this.isTouched && performance.now() - this.startedAt < FIRST_LOOK_MS) this.switchTask(false);
  }

  async followRestart() {
    const project = await call("project").catch(() => this.project);
    if (!same([project.types, project.schema], [this.project.types, this.project.schema])) this.connection.queue.then(() => location.reload());
  }

  refuse(error, isLasting = false) {
    if (!(error instanceof Refusal) && !this.fault) throw error;
    if (error instanceof Refusal) Object.assign(this, { refusal: error.message, isLasting });
    this.render();
  }

  // Each resolves with the reply, or with nothing if there was none.

  read(action, details, then) {
    return this.connection.ask(action, details, then).catch((error) => this.refuse(error));
  }

  // A refusal of this is a fault of the project's, which is over when it succeeds again.
  poll(action, then) {
    const heard = (reply) => {
      if (this.isLasting) Object.assign(this, { refusal: "", isLasting: false });
      then?.(reply);
      this.render();
    };
    return this.connection.ask(action, {}, heard).catch((error) => this.refuse(error, true));
  }

  // One change at a time. It is sent until the server has it, while the editor goes on working.
  // An undo is not kept for later, when the last step may be another.
  async change(action, details, then) {
    if (this.isSaving()) return;
    Object.assign(this, { saving: true, refusal: "" }).notify("");
    this.render();
    const request = { ...details, step: newId() };
    if (action !== "undo") outbox.put({ ...this.identity, action, ...request });
    try {
      let following;
      await this.connection.ask(action, request, (reply) => (following = then(reply)), { insist: true }).finally(() => outbox.drop(request.step));
      await following;
    } catch (error) {
      this.refuse(error);
      if (error.status === 409) await (this.screen.load?.() ?? this.screen.poll());
    } finally {
      if ($("notice").textContent === WAITING) this.notify("");
      Object.assign(this, { saving: false }).render();
    }
  }

  // The changes that a closed or reloaded tab has left in the outbox. Returns whether there were any.
  sendLeftOvers(age) {
    const letters = outbox.olderThan(age);
    for (const letter of letters) {
      const heard = ({ recorded, notice }) => {
        outbox.drop(letter.request.step);
        if (recorded) outbox.settle(letter);
        this.notify(`${recorded ? "An answer that was waiting is saved now." : ""} ${notice}`.trim());
      };
      this.connection.ask(letter.request.action, { ...letter.request, is_left_over: true }, heard, { insist: true }).catch((error) => {
        outbox.drop(letter.request.step);
        this.refuse(new Refusal(`An answer that was waiting could not be saved. Its marks are kept. ${error.message}`));
      });
    }
    return letters.length > 0;
  }

  isSaving() {
    if (this.saving && this.fault) this.notify(WAITING);
    return this.saving;
  }

  // Modes and names

  get mode() {
    return tab.mode;
  }

  get effectiveMode() {
    const { modes } = this.status;
    return [...modes, "adjudicate", ...(this.status.batch ? [] : ["quick"])].includes(this.mode) || this.screenName === "document" ? this.mode : modes[0];
  }

  // The mode that the annotator came for, once there is a model for it.
  get offer() {
    return tab.wanted !== this.mode && tab.wanted !== "plain" && this.status.modes.includes(tab.wanted) ? tab.wanted : null;
  }

  putOffChoosing(mode) {
    if (tab.mode === "choose" && mode !== "choose") Object.assign(tab, { mode, wanted: "choose" });
  }

  setMode(mode) {
    if (this.isSaving()) return this.render();
    this.screens.annotate.awaitsModel = false;
    tab.mode = tab.wanted = mode;
    if (this.screenName === "document") this.screen.enter({ sentence: this.screen.line?.id });
    else this.switchTask(true);
    this.render();
  }

  async switchTask(isAsked) {
    const screen = this.screens.annotate;
    if (this.screen !== screen) return;
    // Unsaved marks stay on screen, and the mode begins with the next sentence.
    if (screen.task && screen.sheet.drafted.size) return this.notify(LATER);
    this.isSwitching = isAsked;
    await screen.request("switch");
    this.isSwitching = false;
    if (isAsked && screen.line?.returned && screen.task.mode !== this.effectiveMode) this.notify(LATER);
  }

  // Returns the name that is in force.
  setAnnotator(text) {
    if (this.isSaving()) return this.annotator;
    const { sheet } = this.screen;
    const unsaved = [...(sheet?.drafted ?? [])].map((number) => sheet.lines[number].id).map((id) => [id, drafts.get(id)]);
    for (const [id] of unsaved) drafts.delete(id); // what is on screen goes with the new name
    tab.annotator = text.replace(/[\s\p{Cc}]+/gu, " ").trim().normalize() || this.project.annotator;
    lasting.set("annotator", { name: tab.annotator, instead: this.project.annotator });
    for (const [id, marks] of unsaved) drafts.set(id, marks);
    this.go(this.screenName, this.screenName === "document" ? { key: this.screen.key, sentence: this.screen.line?.id } : {}, false);
    return tab.annotator;
  }

  // Gestures

  touched() {
    this.isTouched = true;
    if (!this.isLasting) this.refusal = "";
  }

  // Another sentence is on screen, and for a moment cannot be answered.
  shown(wait = SETTLING_MS) {
    this.guard.shown(wait);
    document.body.classList.add("settling");
    clearTimeout(this.settling);
    this.settling = setTimeout(() => document.body.classList.remove("settling"), wait + 5);
  }

  press(event) {
    const { target, key } = event;
    const isTyping = target.matches("input:not([type=checkbox]), textarea, select") && target.checkVisibility();
    if (isTyping && key === "Escape" && !this.dialogs.isOpen) return target.blur();
    const isPressing = target.matches(key === "Enter" ? "button" : "button, input") && ["Enter", " "].includes(key);
    if (isTyping || (isPressing && target.checkVisibility()) || this.dialogs.isOpen || event.defaultPrevented) return;
    const gesture = gestureOf(event);
    const mayRepeat = gesture && REPEATS.test(gesture.name);
    if (gesture && ((event.repeat && !mayRepeat) || this.perform({ ...gesture, isKey: true }))) event.preventDefault();
  }

  // Returns whether the gesture means anything here.
  perform(gesture) {
    const { name } = gesture;
    const commits = this.screen.commits(gesture);
    if (!REPEATS.test(name) && !this.guard.allows(name + (gesture.number ?? ""), commits)) return true;
    if (commits && name !== "saveSeen") this.screen.look?.(); // before a notice that goes makes room for more
    if (!this.saving) this.notify("");
    this.touched();
    return this.screen.act(gesture) || this.act(name);
  }

  act(name) {
    const { screen, dialogs, status } = this;
    if (name === "help") dialogs.help();
    else if (name === "flag" && screen.line) dialogs.flag(screen.line);
    else if (name === "pickType" && !$("type-bar").hidden) dialogs.pickType();
    else if (name in PAGES) {
      const scroller = document.querySelector("main > section:not([hidden]) :is(.sheet, .scroller)");
      scroller.scrollBy(0, PAGES[name] * 0.85 * scroller.clientHeight);
    } else if (name === "letters") this.byLetters = !this.byLetters;
    else if (name === "decline") tab.wanted = this.mode;
    else if (name === "mode" && status) {
      const { modes } = status;
      this.setMode(this.offer ?? modes[(modes.indexOf(this.effectiveMode) + 1) % modes.length]);
    } else if (name === "find") this.go("find", { part: "search", isFresh: true, phrase: screen.selectedText?.() });
    else if (name === "document" && screen.place) this.go("document", screen.place);
    else if (["annotate", "documents", "overview"].includes(name)) this.go(name);
    else if (name === "nextDocument") this.read("next", {}, ({ key }) => (key ? this.go("document", { key }) : this.go("documents").then(() => this.notify("No free document is left."))));
    else if (name === "document" && this.screenName !== "document") this.go("documents");
    else return false;
    this.render();
    return true;
  }
}

async function start() {
  try {
    const project = await call("project");
    $("error").hidden = true;
    return project;
  } catch (error) {
    setText($("error"), error.message);
    $("error").hidden = false;
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    return start();
  }
}

new App(await start());

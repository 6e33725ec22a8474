// The annotation page: it shows what the server hands out, and sends back what the annotator does.

import { call, memory, Stopwatch } from "./connection.js";
import { Editor } from "./editor.js";
import { colourOf, drawSentence, element } from "./sentence.js";

const TYPE_KEYS = "1234567890qwertyiopadghklzxcv";
const $ = (id) => document.getElementById(id);
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

const project = await call("project").catch((error) => {
  say("error", error.message);
  throw error;
});
const editor = new Editor($("editor"), project.types, remember);
const stopwatch = new Stopwatch();
let state = { task: null, modes: [] };
let editing = false;
let acting = false;
let queue = Promise.resolve();

memory.mode ??= project.mode;
memory.annotator ??= project.annotator;
memory.drafts ??= {};

function say(id, text) {
  $(id).textContent = text;
  $(id).hidden = !text;
}

// Requests go one at a time. A key pressed while an action is under way was meant for the sentence
// that is leaving, and is dropped.
function send(action, details = {}) {
  const isAction = action !== "look";
  if (acting) return;
  acting = isAction;
  document.body.classList.toggle("busy", acting);
  const { tab, annotator, mode } = memory;
  const ticket = state.task?.ticket ?? "";
  const request = { tab, annotator, mode, action, ticket, seconds: stopwatch.read(), ...details };
  queue = queue.then(async () => {
    try {
      const reply = await call("desk", request);
      if (isAction || $("error").dataset.action === "look") say("error", "");
      if (isAction) say("notice", reply.notice);
      if (action === "answer" || action === "skip") delete memory.drafts[ticket];
      show(reply);
    } catch (error) {
      $("error").dataset.action = action;
      say("error", error.message);
    }
    if (isAction) document.body.classList.toggle("busy", (acting = false));
  });
}

function remember() {
  memory.drafts[state.task.ticket] = editing ? editor.spans : undefined;
  showControls();
}

// Drawing

function show(next) {
  const isNew = next.task?.ticket !== state.task?.ticket;
  state = next;
  const { task } = state;
  if (isNew && task) {
    const draft = memory.drafts[task.ticket];
    editing = task.mode !== "choose" || Boolean(draft);
    stopwatch.reset();
    $("alternatives").replaceChildren(...task.alternatives.map(alternative));
    editor.open(task, draft);
    scrollTo(0, 0);
  }
  showControls();
  if (isNew && !editing) $("alternatives").querySelector(".disputed")?.scrollIntoView({ block: "nearest" });
}

function alternative(spans, pick) {
  const sentence = element("span", "sentence");
  sentence.dir = "auto";
  drawSentence(sentence, state.task, spans, project.types);
  const card = element("button", "card alternative", element("kbd", "", String(pick + 1)), sentence);
  card.addEventListener("click", (event) => event.detail < 2 && send("answer", { pick }));
  return card;
}

function promptText() {
  const { task } = state;
  if (!task && state.batch_left === 0) return "This batch is finished.";
  if (!task) return state.training ? "Finding more sentences…" : "No sentence is left to annotate.";
  if (task.mode === "revise") return `Your earlier answer ${state.revising} of ${state.answered + state.skipped}`;
  if (!editing) return "Which tagging is right?";
  return task.mode === "plain" ? "Mark the chunks" : "Correct the chunks";
}

function modelText() {
  if (state.batch_left !== null) return `${state.batch_left} left in this batch`;
  const model = state.trained_on
    ? `Model trained on ${counted(state.trained_on, "sentence")}`
    : "Suggestions begin when there is a model";
  return state.training ? `${model}, retraining…` : model;
}

function showControls() {
  const { task } = state;
  $("prompt").textContent = promptText();
  $("choosing").hidden = !task || editing;
  $("editing").hidden = !task || !editing;
  $("cancel").hidden = !["choose", "revise"].includes(task?.mode);
  $("skip").disabled = !task;
  $("back").disabled = !(state.answered + state.skipped);
  $("forward").disabled = task?.mode !== "revise";
  if (task) {
    const chunks = editor.spans.length;
    $("save-label").textContent = chunks ? `Save ${counted(chunks, "chunk")}` : "Save with no chunks";
  }
  const active = task && task.mode !== "revise" ? task.mode : memory.mode;
  for (const button of $("modes").querySelectorAll("button")) {
    button.disabled = !state.modes.includes(button.dataset.mode);
    button.setAttribute("aria-pressed", button.dataset.mode === active);
  }
  $("progress").textContent = `${state.answered} answered` + (state.skipped ? `, ${state.skipped} skipped` : "");
  $("model").textContent = modelText();
  say("failure", state.failure && `Retraining failed, so the suggestions are older. Your answers are saved. Cause: ${state.failure}`);
}

// What the annotator can do

function setEditing(value) {
  editing = value;
  editor.open(state.task);
  remember();
}

function switchMode(mode) {
  if (editing && state.task && editor.edited) return say("notice", "Save or undo your edits first.");
  memory.mode = mode;
  send("switch");
}

function nextMode() {
  const { modes } = state;
  if (modes.length > 1) switchMode(modes[(Math.max(modes.indexOf(memory.mode), 0) + 1) % modes.length]);
}

const actions = {
  neither: () => !editing && setEditing(true),
  save: () => editing && send("answer", { spans: editor.spans }),
  remove: () => editing && editor.remove(),
  cancel: () => (state.task.mode === "choose" ? setEditing(false) : state.task.mode === "revise" && send("resume")),
  skip: () => send("skip"),
  undo: () => (editing && state.task && editor.undo()) || send("undo"),
  back: () => leave("back"),
  forward: () => leave("forward"),
};

function leave(direction) {
  if (state.task?.mode === "revise" && editor.edited) return say("notice", "Save or undo your edits first.");
  send(direction);
}

const KEYS = {
  n: actions.neither,
  enter: actions.save,
  backspace: actions.remove,
  delete: actions.remove,
  escape: actions.cancel,
  s: actions.skip,
  u: actions.undo,
  b: actions.back,
  f: actions.forward,
  j: () => editing && editor.nextChunk(),
  m: nextMode,
};

function actionFor(event) {
  // Digits go by their place, since some layouts need Shift for them, and so do other scripts' keys.
  const place = /^(?:Digit|Key)(\w)$/.exec(event.code)?.[1];
  const byPlace = place && (event.code.startsWith("Digit") || !/^[ -~]+$/.test(event.key));
  const key = (byPlace ? place : event.key).toLowerCase();
  if (event.ctrlKey || event.metaKey) return key === "z" && actions.undo;
  if (!state.task) return "ubm".includes(key) && KEYS[key];
  if (!editing && (key === "1" || key === "2")) return () => send("answer", { pick: Number(key) - 1 });
  const type = key.length === 1 && project.types[TYPE_KEYS.indexOf(key)];
  return editing && type ? () => editor.mark(type) : KEYS[key];
}

document.addEventListener("keydown", (event) => {
  if (event.target === $("annotator")) return event.key === "Enter" && event.target.blur();
  if (event.altKey || (event.key === "Enter" && event.target.matches("button"))) return;
  if (editing && state.task && editor.navigate(event)) return event.preventDefault();
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat && !acting) action();
});

// A click must not leave a button in focus, or Enter would press it again instead of saving.
document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());

for (const [id, action] of Object.entries(actions)) {
  const once = id === "save" || id === "skip"; // a double click must not answer the next sentence too
  $(id).addEventListener("click", (event) => !(once && event.detail > 1) && !acting && action());
}
for (const button of $("modes").querySelectorAll("button")) {
  button.addEventListener("click", () => switchMode(button.dataset.mode));
}
project.types.forEach((type, number) => {
  const key = TYPE_KEYS[number] ? [element("kbd", "", TYPE_KEYS[number].toUpperCase())] : [];
  const button = element("button", `type ${colourOf(type, project.types)}`, ...key, element("bdi", "", type));
  button.addEventListener("click", () => editor.mark(type));
  $("types").append(button);
});
$("annotator").value = memory.annotator;
$("annotator").addEventListener("change", ({ target }) => {
  target.value = memory.annotator = target.value.trim().replace(/\s+/g, " ") || project.annotator;
  send("look");
});
$("project").textContent = project.name;

send("look");
setInterval(() => send("look"), 1500);

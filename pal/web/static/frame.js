// What stands around every screen: the header, the banners and the dock.

import { buildControls, renderControls } from "./controls.js";
import { $, counted, setText } from "./drawing.js";
import { BATCHES } from "./overview-screen.js";

const OFFERS = { choose: "Choose between its taggings", correct: "Correct its taggings", quick: "Answer quick questions" };

export function buildFrame(app) {
  const { name, is_link, is_confined } = app.project;
  setText($("project"), name);
  document.title = `PAL: ${name}`;
  buildControls(app);
  for (const own of document.querySelectorAll(".layered")) own.hidden = !app.menu.layers.length;
  for (const own of document.querySelectorAll("[data-gesture]")) {
    const name = own.dataset.gesture;
    own.dataset.label = own.querySelector("span")?.textContent;
    // The second half of a double click may land on the next sentence's buttons.
    const mayRepeat = ["undo", "redo", "back", "forward", "more"].includes(name) || own.id === "doubt";
    own.addEventListener("click", (event) => (event.detail < 2 || mayRepeat) && app.perform({ name }));
  }
  $("mode").addEventListener("change", ({ target }) => {
    target.blur();
    app.setMode(target.value);
  });
  Object.assign($("annotator"), { value: app.annotator, readOnly: is_link });
  document.querySelector("[data-part=check]").hidden = is_confined;
  $("annotator").addEventListener("change", ({ target }) => (target.value = app.setAnnotator(target.value)));
  $("annotator").addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    event.target.blur();
  });
  // A click must not leave a button in focus, or Enter would press it again instead of saving.
  document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
}

function modelText({ batch, batch_left, trained_on, training, modes, disputes, questions }, mode) {
  if (mode === "adjudicate") return `${counted(disputes, "disagreement")} open`;
  if (batch_left !== null) return `${batch_left.toLocaleString("en")} left in this ${BATCHES[batch]}`;
  if (mode === "quick") return `${counted(questions, "sentence")} with questions`;
  if (trained_on) return `Model trained on ${counted(trained_on, "sentence")}${training ? ", retraining…" : ""}`;
  if (training) return "The model is training…";
  return modes.includes("correct") ? "No model yet" : "Suggestions begin when there is a model";
}

function say(id, text) {
  setText($(id), text);
  $(id).hidden = !text;
}

// `offers` says which of the dock's buttons the screen has: true, or else the label. One that is
// false keeps its place, so that no button moves.
export function renderFrame(app, offers) {
  const { status, saving, fault } = app;
  for (const own of $("actions").querySelectorAll("[data-gesture]")) {
    const { gesture } = own.dataset;
    const offer = gesture === "undo" || gesture === "redo" ? "canUndo" in offers || undefined : offers[gesture];
    own.hidden = offer === undefined;
    own.disabled = !offer;
    const label = own.querySelector("span");
    if (label) setText(label, typeof offer === "string" ? offer : own.dataset.label);
  }
  $("type-bar").hidden = !offers.types;
  $("type-bar").classList.toggle("idle", Boolean(offers.isIdle));
  renderControls(app, offers.controls ?? {});
  say("chosen", offers.chosen || "");
  $("letters").ariaPressed = app.byLetters;
  $("undo").disabled = !(offers.canUndo || status?.can_undo);
  $("redo").disabled = !(offers.canRedo || status?.can_redo);
  const section = app.screenName === "document" ? "documents" : app.screenName;
  for (const own of $("screens").children) own.ariaCurrent = own.dataset.gesture === section ? "page" : null;

  const kept = saving ? "Your answer is kept in this browser. It is saved when PAL is back and this page is open." : "Your marks are kept here, and the page goes on by itself.";
  say("error", fault ? `${fault} ${kept}` : app.refusal);
  setText($("saving"), saving ? (fault ? "Not saved yet" : "Saving…") : fault ? "Offline" : "");
  document.body.classList.toggle("busy", saving);
  if (!status) return;
  const counts = ["answered", "skipped", ...(app.mode === "quick" ? ["revised"] : [])].filter((name, number) => !number || status[name]);
  setText($("progress"), counts.map((name) => `${status[name].toLocaleString("en")} ${name}`).join(", "));
  setText($("model"), modelText(status, app.mode));
  say("failure", status.failure && `Retraining failed, so the suggestions are older. Your answers are saved. Cause: ${status.failure}`);
  for (const option of $("mode").options) option.disabled = !status.modes.includes(option.value) && option.value !== app.mode;
  for (const option of $("mode").querySelectorAll("[value=adjudicate], [value=quick]")) option.hidden = option.disabled;
  if (document.activeElement !== $("mode")) $("mode").value = offers.mode ?? app.effectiveMode;
  $("offer").hidden = !app.offer;
  if (app.offer) setText($("accept").querySelector("span"), OFFERS[app.screenName === "document" ? "correct" : app.offer]);
}

// What stands around every screen: the header, the banners and the dock.

import { $, button, counted, element, paint, setText } from "./drawing.js";
import { TYPE_KEYS } from "./keys.js";

const OFFERS = { choose: "Choose between its taggings", correct: "Correct its taggings" };

// So that a long name wraps between its words.
const breakable = (name) => name.split(/(?<=_)|(?<=\p{Ll})(?=\p{Lu})/u).flatMap((part) => [element("wbr"), part]).slice(1);

export function buildFrame(app) {
  const { types, name, is_link, is_confined } = app.project;
  setText($("project"), name);
  document.title = `PAL: ${name}`;
  types.forEach((type, number) => {
    const key = TYPE_KEYS[number] && element("kbd", "", TYPE_KEYS[number].toUpperCase());
    // The second half of a double click may land on a button that the first has brought up.
    const mark = (event) => event.detail < 2 && app.perform({ name: "type", number });
    $("types").append(paint(button("type", mark, key, element("bdi", "", ...breakable(type))), type, types));
  });
  $("types").classList.toggle("many", types.length > 8);
  $("pick-type").hidden = types.length <= TYPE_KEYS.length;
  for (const own of document.querySelectorAll("[data-gesture]")) {
    const name = own.dataset.gesture;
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

function modelText({ batch_left, trained_on, training, modes, disputes }, mode) {
  if (mode === "adjudicate") return `${counted(disputes, "disagreement")} open`;
  if (batch_left !== null) return `${batch_left.toLocaleString("en")} left in this batch`;
  if (trained_on) return `Model trained on ${counted(trained_on, "sentence")}${training ? ", retraining…" : ""}`;
  if (training) return "The model is training…";
  return modes.includes("correct") ? "No model yet" : "Suggestions begin when there is a model";
}

function say(id, text) {
  setText($(id), text);
  $(id).hidden = !text;
}

// `offers` says which of the dock's buttons the screen has a use for: true, or else the label.
export function renderFrame(app, offers) {
  const { status, saving, fault } = app;
  for (const own of $("actions").querySelectorAll("[data-gesture]")) {
    const { gesture } = own.dataset;
    const offer = gesture === "undo" || gesture === "redo" ? "canUndo" in offers : offers[gesture];
    own.hidden = !offer;
    if (typeof offer === "string") setText(own.querySelector("span"), offer);
  }
  $("type-bar").hidden = !offers.types;
  $("type-bar").classList.toggle("idle", Boolean(offers.isIdle));
  say("chosen", offers.chosen || "");
  $("letters").ariaPressed = app.byLetters;
  $("undo").disabled = !(offers.canUndo || status?.can_undo);
  $("redo").disabled = !(offers.canRedo || status?.can_redo);
  const section = app.screenName === "document" ? "documents" : app.screenName;
  for (const own of $("screens").children) own.ariaCurrent = own.dataset.gesture === section ? "page" : null;

  const kept = saving ? "Your answer is kept here, and is saved as soon as it can be." : "Your marks are kept here, and the page goes on by itself.";
  say("error", fault ? `${fault} ${kept}` : app.refusal);
  setText($("saving"), saving ? (fault ? "Not saved yet" : "Saving…") : fault ? "Offline" : "");
  document.body.classList.toggle("busy", saving);
  if (!status) return;
  const skipped = status.skipped ? `, ${status.skipped.toLocaleString("en")} skipped` : "";
  setText($("progress"), `${status.answered.toLocaleString("en")} answered${skipped}`);
  setText($("model"), modelText(status, app.mode));
  say("failure", status.failure && `Retraining failed, so the suggestions are older. Your answers are saved. Cause: ${status.failure}`);
  for (const option of $("mode").options) option.disabled = !status.modes.includes(option.value) && option.value !== app.mode;
  const adjudicate = $("mode").querySelector("[value=adjudicate]");
  adjudicate.hidden = adjudicate.disabled;
  if (document.activeElement !== $("mode")) $("mode").value = app.effectiveMode;
  $("offer").hidden = !app.offer;
  if (app.offer) setText($("accept").querySelector("span"), OFFERS[app.screenName === "document" ? "correct" : app.offer]);
}

// The dialogs: guidelines and keys, a flag's note, and finding a type or a value by name.

import { call } from "./connection.js";
import { CodeDialog, TextDialog } from "./detail-dialogs.js";
import { $, button, element, paint, setText } from "./drawing.js";

const TAGS = /^(h[1-6]|p|[uo]l|li|em|strong|s|code|pre|blockquote|hr|br|table|thead|tbody|t[rhd])$/;

function drawTree(node) {
  if (typeof node === "string") return node;
  const [tag, ...children] = node;
  // The dialog's own heading is of the second level.
  const name = TAGS.test(tag) ? tag.replace(/^h(\d)$/, (_, level) => `h${Math.min(Number(level) + 2, 6)}`) : "span";
  const drawn = element(name, "");
  if (tag === "ol") drawn.start = children.shift();
  drawn.append(...children.map(drawTree));
  if (/^(h\d|p|li|t[hd])$/.test(name)) drawn.dir = "auto";
  return drawn;
}

export class Dialogs {
  constructor(app) {
    Object.assign(this, { app, lines: {}, codes: new CodeDialog(app), text: new TextDialog() });
    for (const own of document.querySelectorAll("dialog .close")) own.addEventListener("click", () => own.closest("dialog").close());
    // Or Enter would press the button that opened it again, instead of saving.
    for (const own of document.querySelectorAll("dialog")) own.addEventListener("close", () => this.isOpen || document.activeElement.blur());
    for (const dialog of document.querySelectorAll("dialog")) dialog.addEventListener("close", () => app.screen.watch?.());
    $("help").addEventListener("keydown", (event) => {
      if (event.key !== "?" || event.repeat) return;
      event.preventDefault();
      $("help").close();
    });
    $("note").addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.saveFlag({ note: $("note").value });
    });
    $("save-flag").addEventListener("click", () => this.saveFlag({ note: $("note").value }));
    $("clear-flag").addEventListener("click", () => this.saveFlag({ clears: app.annotator }));
    $("type-name").addEventListener("input", () => this.listTypes());
    $("type-name").addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      $("type-matches").querySelector("button")?.click();
    });
  }

  get isOpen() {
    return Boolean(document.querySelector("dialog[open]"));
  }

  // The file is read anew, since its author may be at work on it.
  async readGuidelines() {
    const { types } = this.app.project;
    try {
      const { tree, lines } = await call("guidelines");
      this.lines = lines;
      const hint = "There is no guidelines.md in the project's folder. Write one, with a line such as “name: what it covers” for each type.";
      $("guidelines").replaceChildren(...(tree ?? [["p", hint]]).map(drawTree));
    } catch (error) {
      $("guidelines").replaceChildren(element("p", "", error.message));
    }
    const described = types.filter((type) => Object.hasOwn(this.lines, type));
    const row = (type) => [element("dt", "", paint(element("bdi", "label", type), type, types)), element("dd", "", element("bdi", "", this.lines[type]))];
    $("type-lines").replaceChildren(...described.flatMap(row));
    $("type-lines").hidden = !described.length;
    types.forEach((type, number) => ($("types").children[number].title = this.lineFor(type) || type));
  }

  lineFor(type) {
    return Object.hasOwn(this.lines, type) ? this.lines[type] : "";
  }

  help() {
    $("help").showModal();
    this.readGuidelines();
  }

  flag(line) {
    const own = line.flags?.find(({ annotator }) => annotator === this.app.annotator);
    const sentence = own?.sentence ?? line.id;
    // A note that was closed without saving is there again.
    if (this.sentence !== sentence) $("note").value = own?.note ?? "";
    this.sentence = sentence;
    $("clear-flag").hidden = !own;
    $("flagging").showModal();
  }

  saveFlag(details) {
    if (this.app.isSaving()) return;
    $("flagging").close();
    this.app.change("flag", { sentence: this.sentence, ...details }, () => {
      this.sentence = null;
      this.app.notify(details.clears ? "The flag is cleared." : "Flagged. It is listed under Find.");
      return this.app.screen.poll();
    });
  }

  pickType() {
    $("type-name").value = "";
    this.listTypes();
    $("picking").showModal();
  }

  listTypes() {
    const { types } = this.app.project;
    const labels = this.app.menu.entries.map(({ label }) => label);
    const wanted = $("type-name").value.trim().toLowerCase();
    const place = (type) => type.toLowerCase().indexOf(wanted);
    const matches = labels.filter((type) => place(type) >= 0).sort((a, b) => (wanted ? place(a) - place(b) || a.length - b.length : 0));
    const choose = (type) => () => {
      $("picking").close();
      this.app.perform({ name: "type", number: labels.indexOf(type) });
    };
    const draw = (type) => paint(button("type", choose(type), element("bdi", "", type), element("bdi", "field", this.lineFor(type))), type, types);
    $("type-matches").replaceChildren(...matches.map(draw));
    if (!matches.length) setText($("type-matches"), "No type has such a name.");
  }
}

// Finding sentences again: by a search, by their flags, or as likely mistakes.

import { downloadFound } from "./download.js";
import { $, button, counted, drawExcerpt, drawFlags, element, setText } from "./drawing.js";
import { Filters } from "./filters.js";
import { drawFinding } from "./findings.js";
import { grouped, keyOf } from "./mentions.js";
import { Passage } from "./passage.js";

const AT_ONCE = 500;

// A nested mention cannot be retyped here, but it can get a value.
const isChoosable = ({ free, types, line }) => free || (types.length > 0 && line.state === "labelled");

export class FindScreen {
  constructor(app) {
    Object.assign(this, { app, part: "search", limit: AT_ONCE, mentions: [], chosen: new Set(), query: null, decisions: new Map() });
    this.filters = new Filters(app, (layer, value) => this.describe(layer, value));
    $("search-type").append(...app.project.types.map((type) => new Option(type, type)));
    $("search").addEventListener("submit", (event) => {
      event.preventDefault();
      const [phrase, type, document] = ["phrase", "type", "document"].map((name) => $(`search-${name}`).value);
      Object.assign(this, { query: { phrase, type, document, inside: $("search-inside").checked, ...this.filters.query }, limit: AT_ONCE });
      this.chosen.clear();
      window.document.activeElement.blur(); // so that the keys of the types work
      this.load();
    });
    for (const own of $("parts").children) own.addEventListener("click", () => this.enter({ part: own.dataset.part }));
    $("more-results").addEventListener("click", () => this.load((this.limit *= 2)));
    $("download").addEventListener("click", () => downloadFound(app, this.query));
    $("all-notes").addEventListener("click", () => Object.assign(this, { allNotes: true }).load());
    $("check-again").addEventListener("click", () => this.check(true));
  }

  // With `isFresh`, the annotator wants to type a search, perhaps for a `phrase` that is selected.
  enter({ part = this.part, isFresh = false, phrase } = {}) {
    if (part !== this.part) $("results").replaceChildren();
    if (part !== this.part || phrase) this.anchor = null;
    this.allNotes = false;
    this.part = part;
    this.app.render();
    this.filters.load();
    if (phrase) {
      $("search").reset();
      $("search-phrase").value = phrase;
      return $("search").requestSubmit();
    }
    if (isFresh) $("search-phrase").select();
    return this.load();
  }

  async poll() {
    await this.app.poll("status");
    if (this.part === "check" && this.isChecking) await this.load();
  }

  load() {
    if (this.part === "check") return this.check(false);
    if (this.part === "flags") return this.read("flags", { all_notes: this.allNotes }, (reply) => this.showFlags(reply));
    if (this.query) return this.read("search", { ...this.query, limit: this.limit }, (reply) => this.showMentions(reply));
    return this.show("Search for a phrase, or for all mentions of a type or in a document.", []);
  }

  read(action, details, show) {
    const { part } = this;
    return this.app.read(action, details, (reply) => part === this.part && show(reply));
  }

  show(summary, nodes, hasMore = false) {
    const anchor = this.anchor ?? this.rowsInView();
    setText($("results-summary"), summary);
    $("results").replaceChildren(...nodes);
    $("more-results").hidden = !hasMore;
    this.app.render();
    const rows = new Map([...$("results").querySelectorAll(".result")].map((row) => [row.dataset.key, row]));
    const [key, top] = anchor.find(([own]) => rows.has(own)) ?? [];
    if (key) $("results").parentNode.scrollTop += rows.get(key).getBoundingClientRect().top - top;
    this.anchor = null;
  }

  // Each with its height on screen, so that the list stays where it is when it is drawn anew.
  rowsInView() {
    const view = $("results").parentNode.getBoundingClientRect();
    const tops = [...$("results").querySelectorAll(".result")].map((row) => [row.dataset.key, row.getBoundingClientRect().top]);
    return view.height ? tops.filter(([, top]) => top >= view.top).slice(0, 20) : [];
  }

  drawSentence({ line, start, end }) {
    return drawExcerpt(this.app, line, { found: start === undefined ? null : [start, end] });
  }

  drawRow(row, first, body, ...buttons) {
    const open = () => {
      this.anchor = this.rowsInView();
      this.app.go("annotate", { sentence: row.line.id, from: "find", isSecondLook: this.part === "check" });
    };
    const facts = [row.document && element("bdi", "field", row.document), row.line.test && element("span", "badge test", "Test set")];
    const source = element("div", "source", ...facts, ...drawFlags(row.line));
    const node = element("li", "result", first, element("div", "body", ...body, source), element("div", "choices", ...buttons, button("", open, "Open")));
    node.dataset.key = keyOf(row);
    return node;
  }

  drawGroup(heading, rows) {
    return element("section", "group", element("h3", "", heading), element("ul", "", ...rows));
  }

  // Searching

  showMentions({ mentions, more }) {
    this.mentions = mentions;
    const present = new Set(mentions.map(keyOf));
    this.chosen = new Set([...this.chosen].filter((key) => present.has(key)));
    this.boxes = [];
    const groups = grouped(mentions).map(({ title, mentions: own }) => {
      const heading = [element("bdi", "", title), element("span", "count", own.length.toLocaleString("en"))];
      const rows = own.map((mention) => {
        const box = isChoosable(mention) && this.drawBox([mention], `Choose this mention in: ${mention.line.tokens.join(" ")}`);
        return this.drawRow(mention, box && element("label", "box", box), [this.drawSentence(mention), mention.about.length > 0 && element("p", "reason", mention.about.join("; "))]);
      });
      const free = own.filter(isChoosable);
      return this.drawGroup(element("label", "", free.length > 0 && this.drawBox(free), ...heading), rows);
    });
    const summary = more ? `The first ${counted(mentions.length, "mention")}.` : `${counted(mentions.length, "mention")}.`;
    this.show(mentions.length ? `${summary} Choose some, and then a type.` : "Nothing was found.", groups, more);
    this.tick();
  }

  drawBox(mentions, label) {
    const box = element("input");
    box.type = "checkbox";
    if (label) box.ariaLabel = label;
    const keys = mentions.map(keyOf);
    box.addEventListener("change", () => {
      for (const key of keys) this.chosen[box.checked ? "add" : "delete"](key);
      this.tick();
    });
    this.boxes.push([box, keys]);
    return box;
  }

  tick() {
    for (const [box, keys] of this.boxes) {
      const count = keys.filter((key) => this.chosen.has(key)).length;
      Object.assign(box, { checked: count === keys.length, indeterminate: count > 0 && count < keys.length });
    }
    this.app.render();
  }

  get chosenMentions() {
    return this.mentions.filter((mention) => this.chosen.has(keyOf(mention)));
  }

  fix(type) {
    const chosen = this.chosenMentions;
    if (!chosen.length) return this.app.notify("Choose some mentions first, and then their type.");
    if (!chosen.every(({ free }) => free)) return this.app.notify("Open a nested mention to change its type.");
    this.change("fix", chosen, { type });
  }

  describe(layer, value) {
    const chosen = this.chosenMentions.filter(({ line, types }) => types.length > 0 && line.state === "labelled");
    if (chosen.length) this.change("describe", chosen, { layer, value });
    else this.app.notify("Choose some marked mentions first, in sentences that are labelled.");
  }

  askForCode() {
    const first = this.chosenMentions.find(({ types }) => types.some((type) => this.app.menu.isCoded(type)));
    if (!first) return this.app.notify("Choose some mentions that can have a code first.");
    const { line, start, end, types } = first;
    const mention = { type: types.find((type) => this.app.menu.isCoded(type)), phrase: new Passage([line]).text([start, end]), sentence: line.id, extent: [start, end] };
    this.app.dialogs.codes.open(mention, [], (codes) => this.describe("codes", codes));
  }

  change(action, chosen, details) {
    const mentions = chosen.map(({ line, start, end }) => [line.id, line.version, start, end]);
    this.app.change(action, { mentions, ...details }, () => {
      this.chosen.clear();
      return this.load();
    });
  }

  // Flags, and likely mistakes

  showFlags({ flagged, set_aside: skipped }) {
    const rows = (own) => own.map((row) => this.drawRow(row, null, [this.drawSentence(row)], ...this.clearers(row.line)));
    const groups = [["Flagged", flagged], ["Skipped", skipped]].filter(([, own]) => own.length);
    const summary = `${flagged.length.toLocaleString("en")} flagged, ${skipped.length.toLocaleString("en")} skipped.`;
    this.hasWithheld = flagged.some(({ line }) => line.flags.some(({ withheld }) => withheld));
    this.show(summary, groups.map(([title, own]) => this.drawGroup(title, rows(own))));
  }

  clearers({ flags = [] }) {
    return flags.map(({ sentence, annotator }) => {
      const clear = () => this.app.change("flag", { sentence, clears: annotator }, () => this.load());
      return button("", (event) => event.detail < 2 && clear(), flags.length > 1 ? `Clear ${annotator}'s flag` : "Clear flag");
    });
  }

  check(again) {
    return this.read("check", { again, limit: this.limit }, ({ findings, more, pending, fault }) => {
      this.isChecking = pending;
      const rows = findings.map((finding) => this.drawRow(finding, null, [drawFinding(this.app, finding, this.decisions)]));
      const found = findings.length ? `${counted(findings.length, "sentence")} to look at again, most likely first.` : "Nothing to look at again.";
      const summary = pending ? "Looking for mistakes. It trains several models, so it takes a while…" : fault || found;
      this.show(summary, rows.length ? [element("ul", "group", ...rows)] : [], more);
    });
  }

  render() {
    for (const own of $("parts").children) own.ariaPressed = own.dataset.part === this.part;
    $("search").hidden = this.part !== "search";
    $("check-again").hidden = this.part !== "check" || this.isChecking;
    $("all-notes").hidden = this.part !== "flags" || !this.hasWithheld;
    const isFixing = this.part === "search" && this.mentions.length > 0;
    $("download").hidden = !isFixing;
    const chosen = isFixing && `${this.chosen.size.toLocaleString("en")} chosen`;
    const chosenTypes = this.chosenMentions.flatMap(({ types }) => types);
    this.filters.render(isFixing, chosenTypes);
    return { types: isFixing, remove: isFixing, controls: { chosenTypes }, chosen, isIdle: !this.chosen.size, canUndo: false };
  }

  commits({ name }) {
    return ["type", "remove", "settle"].includes(name);
  }

  act({ name, number, line, marks }) {
    const { type, attribute, value } = (name === "type" && this.app.menu.entries[number]) || {};
    if (name === "undo" || name === "redo") this.app.change("undo", { is_redo: name === "redo", show: false }, () => this.load());
    else if (name === "settle") {
      const passages = [{ lines: [[line.id, line.version]], marks }];
      this.app.change("save", { passages, is_second_look: true }, () => this.load().then(() => this.app.shown()));
    } else if (this.part !== "search") return false;
    else if (type || name === "remove") this.fix(type ?? "");
    else if (attribute) this.describe(`attribute:${attribute.name}`, value);
    else if (name === "code") this.askForCode();
    else return false;
    return true;
  }
}

// The list of documents, with how far each has come and whose it is.

import { $, button, counted, element, setText } from "./drawing.js";

const AT_ONCE = 200;

export class ListScreen {
  constructor(app) {
    Object.assign(this, { app, limit: AT_ONCE });
    for (const id of ["document-filter", "unfinished"]) $(id).addEventListener("input", () => this.load((this.limit = AT_ONCE)));
    $("document-filter").addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      this.load().then(() => $("document-rows").querySelector("button")?.click());
    });
    $("assign-all").hidden = app.project.is_confined;
    $("assign-all").addEventListener("click", () => this.documents?.length && this.assign(this.documents));
    $("more-documents").addEventListener("click", () => this.load((this.limit += AT_ONCE)));
  }

  enter() {
    return this.load();
  }

  async poll() {
    await this.app.poll("status");
    if (this.app.status.version !== this.version || this.app.status.presence !== this.presence) await this.load();
  }

  load() {
    const details = () => ({ name: $("document-filter").value, unfinished: $("unfinished").checked, limit: this.limit });
    return this.app.read("documents", details, ({ documents, more, total, finished, version, presence, names }) => {
      Object.assign(this, { version, presence, documents, names });
      const none = $("document-filter").value ? "No document has such a name." : "This project's sentences are in no documents.";
      setText($("documents-summary"), total ? `${finished.toLocaleString("en")} of ${counted(total, "document")} finished` : none);
      $("document-rows").replaceChildren(...documents.map((own) => this.drawRow(own)));
      $("more-documents").hidden = !more;
    });
  }

  drawRow(row) {
    const { key, name, group, sentences, done, awaited, test, owners, assigned, readers, doubled } = row;
    const bar = element("progress");
    Object.assign(bar, { max: sentences || 1, value: done - awaited / 2, ariaHidden: "true" });
    const people = [
      owners.length > 0 && `${assigned ? "Assigned to" : "Begun by"} ${owners.join(", ")}`,
      readers.length > 0 && `Open now: ${readers.join(", ")}`,
      awaited > 0 && `${awaited.toLocaleString("en")} awaiting a second`,
    ];
    const badges = [test && element("span", "badge test", "Test set"), doubled && element("span", "badge", "Overlap")];
    const title = element("span", "name", element("bdi", "", name), group && element("bdi", "field", group), ...badges, ...people.map((text) => text && element("bdi", "field people", text)));
    const count = element("span", "count", `${done.toLocaleString("en")} of ${sentences.toLocaleString("en")}`);
    const assign = !this.app.project.is_confined && Object.assign(button("assign", () => this.assign([row]), "Assign"), { ariaLabel: `Assign ${name}` });
    return element("li", "", button("document-row", () => this.app.go("document", { key }), title, bar, count), assign);
  }

  assign(rows) {
    const [{ name, owners, assigned }] = rows;
    const known = this.names.length ? ` So far there are: ${this.names.join(", ")}.` : "";
    const title = `Assign ${rows.length > 1 ? counted(rows.length, "listed document") : name}`;
    const hint = `A name, or two with a comma between them. With none, it is free again.${known}`;
    this.app.dialogs.text.open({ title, hint, text: rows.length === 1 && assigned ? owners.join(", ") : "" }, (text) => {
      const names = text.split(/[,\n]/).map((own) => own.trim()).filter(Boolean);
      this.app.change("assign", { keys: rows.map(({ key }) => key), owners: names }, () => this.load());
    });
  }

  render() {
    return {};
  }

  commits() {
    return false;
  }

  act({ name, key }) {
    if (name !== "move" || !["ArrowDown", "ArrowUp"].includes(key)) return false;
    const rows = [...$("document-rows").querySelectorAll(".document-row")];
    rows[Math.max(rows.indexOf(document.activeElement) + (key === "ArrowDown" ? 1 : -1), 0)]?.focus();
    return true;
  }
}

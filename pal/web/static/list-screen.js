// The list of documents, with how far each has come.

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
    $("more-documents").addEventListener("click", () => this.load((this.limit += AT_ONCE)));
  }

  enter() {
    return this.load();
  }

  async poll() {
    await this.app.poll("status");
    if (this.app.status.version !== this.version) await this.load();
  }

  load() {
    const details = () => ({ name: $("document-filter").value, unfinished: $("unfinished").checked, limit: this.limit });
    return this.app.read("documents", details, ({ documents, more, total, finished, version }) => {
      this.version = version;
      const none = $("document-filter").value ? "No document has such a name." : "This project's sentences are in no documents. Text that pal add brings in keeps its own.";
      setText($("documents-summary"), total ? `${finished.toLocaleString("en")} of ${counted(total, "document")} finished` : none);
      $("document-rows").replaceChildren(...documents.map((own) => this.drawRow(own)));
      $("more-documents").hidden = !more;
    });
  }

  drawRow({ key, name, group, sentences, done, test }) {
    const bar = element("progress");
    Object.assign(bar, { max: sentences || 1, value: done, ariaHidden: "true" });
    const title = element("span", "name", element("bdi", "", name), group && element("bdi", "field", group), test && element("span", "badge test", "Test set"));
    const count = element("span", "count", `${done.toLocaleString("en")} of ${sentences.toLocaleString("en")}`);
    return element("li", "", button("document-row", () => this.app.go("document", { key }), title, bar, count));
  }

  render() {
    return {};
  }

  commits() {
    return false;
  }

  act({ name, key }) {
    if (name !== "move" || !["ArrowDown", "ArrowUp"].includes(key)) return false;
    const rows = [...$("document-rows").querySelectorAll("button")];
    rows[Math.max(rows.indexOf(document.activeElement) + (key === "ArrowDown" ? 1 : -1), 0)]?.focus();
    return true;
  }
}

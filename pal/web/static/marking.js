// What the two screens with an editor have in common: moving, marking and drawing the result.

import { followPointer } from "./pointing.js";
import { Surface } from "./surface.js";

const NUDGES = { startBack: [-1, -1], startOn: [-1, 1], endBack: [1, -1], endOn: [1, 1] };

export class Marking {
  constructor(app, container, scroller) {
    Object.assign(this, { app, container, scroller, sheet: null, surface: null });
    followPointer(container, this, (text) => app.notify(text));
  }

  get byLetters() {
    return this.app.byLetters;
  }

  perform(gesture) {
    this.app.perform(gesture);
  }

  selectedText() {
    const target = this.container.checkVisibility() && this.sheet?.editor.target;
    return target ? this.sheet.passage.text(target) : "";
  }

  draw(options) {
    this.surface?.close();
    const { types, language } = this.app.project;
    this.surface = new Surface(this.container, this.scroller, this.sheet, { types, language, ...options });
  }

  changed() {
    this.app.touched();
    this.surface?.refresh();
    this.app.render();
  }

  // After an edit or a key.
  moved(refusal = "") {
    this.sheet.keepDrafts();
    this.app.notify(refusal);
    this.changed();
    if (this.sheet.editor.selection) this.surface.reveal(this.sheet.editor.cursor);
  }

  // Returns whether the gesture was one of the editor's. Home and End go to the ends of `stretch`,
  // and the first arrow lands on `first`.
  edit(gesture, stretch, first) {
    const { editor } = this.sheet;
    const { name } = gesture;
    let refusal = "";
    if (name === "move") this.move(gesture, stretch, first);
    else if (name === "type" || name === "lastType") {
      const type = name === "type" ? this.app.project.types[gesture.number] : this.app.lastType;
      if (!type) return false;
      refusal = editor.mark(type);
      if (!refusal) this.app.lastType = type;
    } else if (name === "remove") refusal = editor.remove();
    else if (name === "nextChunk" || name === "previousChunk") editor.jump(this.chunks(), name === "nextChunk" ? 1 : -1);
    else if (name in NUDGES) refusal = editor.nudge(...NUDGES[name]);
    else if (!((name === "undo" && editor.undo()) || (name === "redo" && editor.redo()))) return false;
    this.moved(refusal);
    return true;
  }

  chunks() {
    return this.sheet.editor.marks;
  }

  move({ key, extend }, [start, end], first) {
    const { editor } = this.sheet;
    const at = editor.cursor ?? first;
    if (key === "Home" || key === "End") {
      if (extend && !editor.selection) editor.moveTo(first);
      editor.moveTo(key === "Home" ? start : end - 1, extend);
    } else if (key === "ArrowUp" || key === "ArrowDown") {
      editor.moveTo(editor.selection ? this.surface.across(at, key === "ArrowUp" ? -1 : 1) : first, extend);
    } else {
      editor.step((key === "ArrowRight") === this.surface.isRightToLeft(at) ? -1 : 1, extend, first);
    }
  }
}

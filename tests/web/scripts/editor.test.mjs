import assert from "node:assert/strict";
import { test } from "node:test";

import { WHOLE } from "../../../pal/web/static/editor.js";
import { joinedId, Sheet } from "../../../pal/web/static/sheet.js";
import { chance, line, lines, shown } from "./support.mjs";

const TEXTS = ["Took vit .", "C for chronic back pain", "👩🏽‍⚕️x e\u0301te\u0301 end"];
const sheetOf = (options, drafts = new Map(), own = lines(...TEXTS)) => new Sheet(own, drafts, options);

test("a type does nothing until something is selected", () => {
  const { editor } = sheetOf();
  assert.match(editor.mark("a"), /Select/);
  assert.deepEqual(editor.marks, []);
});

test("a word in a chunk stands for the chunk, and a range does not", () => {
  const sheet = sheetOf();
  const { editor } = sheet;
  editor.drag(12, 25);
  editor.mark("a");
  editor.moveTo(20);
  editor.mark("b");
  assert.deepEqual(shown(sheet), ["chronic back pain/b"]);
  editor.drag(20, 21);
  editor.mark("b");
  assert.deepEqual(shown(sheet), ["back/b"]);
});

for (const [steps, wanted] of [
  [[-1], "for chronic back"],
  [[1], "chronic back pain"],
  [[1, -1, -1], "chronic"],
  [[-1, 1, 1], "back"],
]) {
  test(`Shift and the arrows ${steps} make a chunk "${wanted}"`, () => {
    const sheet = sheetOf();
    sheet.editor.drag(12, 20);
    sheet.editor.mark("a");
    for (const step of steps) sheet.editor.step(step, true, 0);
    sheet.editor.mark("a");
    assert.deepEqual(shown(sheet), [`${wanted}/a`]);
  });
}

test("a letter keeps its accents, and an emoji its parts", () => {
  const sheet = sheetOf();
  const { editor, passage } = sheet;
  editor.moveTo(passage.starts[2]);
  editor.nudge(1, -1);
  editor.mark("a");
  editor.moveTo(passage.end - 4);
  editor.nudge(-1, 1);
  editor.mark("a");
  assert.deepEqual(shown(sheet), ["👩🏽‍⚕️/a", "te\u0301/a"]);
});

test("tokens that the user supplied are not cut, and sentences that stand apart are not joined", () => {
  const { editor } = sheetOf({}, new Map(), [line("aspirin helps", { whole: true }), line("Next", { at: 12, joins: false })]);
  editor.drag(2, 14, true);
  assert.deepEqual([editor.stretch, editor.nudge(1, -1)], [[0, 12], WHOLE]);
});

test("a neighbour is marked only by reaching into it, and is as it was once that mark goes", () => {
  const own = lines(...TEXTS);
  Object.assign(own[1], { state: "labelled", marks: [[0, 1, "b"]] });
  const sheet = sheetOf({ focus: own[0].id }, new Map(), own);
  sheet.editor.moveTo(12);
  assert.match(sheet.editor.mark("a"), /neighbour/);
  sheet.editor.drag(4, 8);
  sheet.editor.mark("a");
  assert.deepEqual([sheet.answer(0).marks, joinedId(sheet.answer(0).lines)], [[[4, 9, "a"]], "doc:0-27"]);
  sheet.editor.remove();
  assert.deepEqual([shown(sheet), sheet.answer(0).lines.length], [["C/b"], 1]);
});

test("a suggestion that comes late leaves an edited line alone", () => {
  const sheet = sheetOf();
  sheet.editor.moveTo(0);
  sheet.editor.mark("a");
  for (const { id } of sheet.lines.slice(0, 2)) sheet.suggest(id, { marks: [[0, 1, "b"]], doubts: [] });
  assert.deepEqual(shown(sheet), ["Took/a", "C/b"]);
  sheet.editor.undo();
  assert.deepEqual(shown(sheet), ["C/b"]);
});

test("marks that are made while an answer is on its way stay as a draft", () => {
  const drafts = new Map();
  const sheet = sheetOf({}, drafts);
  const answer = sheet.answer(0);
  sheet.editor.moveTo(0);
  sheet.editor.mark("a");
  sheet.keepDrafts();
  assert.equal(sheet.saved(answer), false);
  sheet.update({ ...sheet.lines[0], state: "labelled", version: "1" });
  assert.deepEqual([shown(sheet), [...drafts.values()], sheet.needsSaving(0)], [["Took/a"], [{ marks: [[0, 4, "a"]] }], true]);
});

function gesture({ editor, passage }, { below, among }) {
  const [offset, way] = [() => below(passage.end), () => among([-1, 1])];
  among([
    () => editor.point(offset()),
    () => editor.drag(offset(), offset(), below(2) > 0),
    () => editor.moveTo(offset(), below(2) > 0),
    () => editor.step(way(), below(2) > 0, 0),
    () => editor.nudge(way(), way()),
    () => editor.trim(way()),
    () => editor.jump(editor.marks, way()),
    () => (editor.selection = null),
    () => editor.mark(among(["a", "b"])),
    () => editor.mark(among(["a", "b"])),
    () => editor.remove(),
    () => editor.undo(),
    () => editor.redo(),
  ])();
}

test("no sequence of gestures loses a saved mark beyond undo, or an unsaved one by a reload", () => {
  let joins = 0;
  for (let seed = 1; seed <= 400; seed += 1) {
    const random = chance(seed);
    const own = [...lines(...TEXTS), line("New York is big", { at: 100, whole: true, joins: false })];
    Object.assign(own[0], { state: "labelled", marks: [[4, 7, "a"]] });
    Object.assign(own[1], { state: "labelled", marks: [[4, 15, "b"], [15, 19, "a"]] });
    const options = { focus: random.among([null, null, ...own.map(({ id }) => id)]) };
    const drafts = new Map();
    const sheet = sheetOf(options, drafts, own);
    const { editor, passage } = sheet;
    const states = [editor.marks]; // an independent record of what undo must go back through
    for (let step = 0; step < 60; step += 1) {
      gesture(sheet, random);
      sheet.keepDrafts();
      if (editor.past.length === states.length) states.push(editor.marks);
      states.length = editor.past.length + 1;
      assert.deepEqual(editor.marks, states.at(-1), `seed ${seed}`);
      assert.ok(editor.marks.every((mark, n) => passage.fits(mark) && mark[0] >= (editor.marks[n - 1]?.[1] ?? 0)), `seed ${seed}`);
      assert.deepEqual(sheetOf(options, new Map(drafts), own).editor.marks, editor.marks, `seed ${seed}, step ${step}`);
      joins += sheet.answer(1).lines.length > 1;
    }
    const last = editor.marks;
    let undone = 0;
    while (editor.undo()) {
      sheet.keepDrafts();
      assert.deepEqual(editor.marks, states.at(-++undone - 1), `seed ${seed}`);
    }
    assert.deepEqual([editor.marks, drafts.size], [[[4, 7, "a"], [12, 23, "b"], [23, 27, "a"]], 0], `seed ${seed}`);
    while (undone--) editor.redo();
    assert.deepEqual(editor.marks, last, `seed ${seed}`);
  }
  assert.ok(joins > 100);
});

// Lines as the server sends them, and a seeded source of chance.

export function line(text, { at = 0, marks = [], state = "unread", ...rest } = {}) {
  const tokens = text.split(" ");
  const id = `doc:${at}-${at + [...tokens.join("")].length}`;
  return { id, version: "0", tokens, spaced: "0".padEnd(tokens.length, "1"), lead: " ", marks, state, joins: at > 0, ...rest };
}

export function lines(...texts) {
  let at = 0;
  return texts.map((text) => {
    const own = line(text, { at });
    at += [...own.tokens.join("")].length;
    return own;
  });
}

export function chance(seed) {
  const below = (count) => Math.floor(((seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32) * count);
  return { below, among: (items) => items[below(items.length)] };
}

export const shown = ({ editor, passage }) => editor.marks.map((mark) => `${passage.text(mark)}/${mark[2]}`);

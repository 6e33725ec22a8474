// Drawing a sentence with its chunks. Text goes in as text nodes only, never as markup.

const COLOURS = 8;

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

export function colourOf(type, types) {
  return types.includes(type) ? `colour-${types.indexOf(type) % COLOURS}` : "colour-other";
}

// Tokens stay inline, so that the browser wraps lines and orders right-to-left text itself.
// Returns the element of each token.
export function drawSentence(target, task, spans, types) {
  const tokens = task.tokens.map((text, index) => {
    const token = element("span", "token", text);
    token.dataset.index = index;
    return token;
  });
  for (const index of task.disputed) tokens[index].classList.add("disputed");
  const spaced = (nodes) => nodes.flatMap((node, index) => (index ? [" ", node] : [node]));
  const parts = [];
  let next = 0;
  for (const [start, end, type] of spans) {
    const label = element("bdi", "label", type);
    label.dataset.index = end - 1;
    const words = spaced(tokens.slice(start, end));
    parts.push(...tokens.slice(next, start));
    parts.push(element("mark", `chunk ${colourOf(type, types)}`, ...words, label));
    next = end;
  }
  target.replaceChildren(...spaced([...parts, ...tokens.slice(next)]));
  return tokens;
}

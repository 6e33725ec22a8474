// Talking to the server, and what a tab remembers across a reload.

export const memory = JSON.parse(sessionStorage.getItem(location.pathname) ?? "{}");
memory.tab ??= [...crypto.getRandomValues(new Uint32Array(3))].join("-");

// It is stored only while the page is away, so that a duplicated tab gets a sentence of its own.
sessionStorage.removeItem(location.pathname);
addEventListener("pagehide", () => sessionStorage.setItem(location.pathname, JSON.stringify(memory)));

export async function call(path, body) {
  const options = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  let response;
  try {
    response = await fetch(`api/${path}`, options);
  } catch {
    throw new Error("PAL is not answering. Earlier answers are saved, but the one on screen may not be.");
  }
  const reply = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(reply.error ?? `PAL could not do that (error ${response.status}).`);
  return reply;
}

// Counts the time spent on a sentence while the tab is in view.
export class Stopwatch {
  constructor() {
    this.reset();
    document.addEventListener("visibilitychange", () => this.read());
  }

  reset(seconds = 0) {
    Object.assign(this, { seconds, since: performance.now(), running: !document.hidden });
  }

  read() {
    this.reset(this.seconds + (this.running ? (performance.now() - this.since) / 1000 : 0));
    return this.seconds;
  }
}

// Talking to the server. Requests go one at a time, and a change is sent until it gets through.

const SLOW_MS = 2_000;
const GIVEN_UP_MS = 30_000;
const AGAIN_MS = 1_000;

// The server has understood, and says no.
export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function call(path, body, options = {}) {
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response, reply;
  try {
    response = await fetch(`api/${path}`, { ...post, signal: AbortSignal.timeout(GIVEN_UP_MS), ...options });
    reply = response.ok ? await response.json() : await response.json().catch(() => ({}));
  } catch {
    throw new Error("PAL is not answering.");
  }
  if (response.ok) return reply;
  const message = reply.error ?? `PAL could not do that (error ${response.status}).`;
  throw response.status > 500 ? new Error(message) : new Refusal(message, response.status);
}

export class Connection {
  // `identity` gives the fields that every request has. The others are told of each reply, and of
  // what is wrong: a message, or "" when all is well again.
  constructor({ identity, onReply, onFault }) {
    Object.assign(this, { identity, onReply, onFault, queue: Promise.resolve(), waiting: 0 });
  }

  // `details` may be a function, which is called when the request's turn comes. So is `then`,
  // with the reply, before the next request is made.
  ask(action, details, then, { insist = false } = {}) {
    this.waiting += 1;
    const result = this.queue.then(async () => {
      const request = { ...this.identity(), action, ...(typeof details === "function" ? details() : details) };
      const reply = await this.send(request, insist);
      this.onReply(reply);
      then?.(reply);
      return reply;
    });
    this.queue = result.catch(() => {}).then(() => (this.waiting -= 1));
    return result;
  }

  async send(request, insist) {
    for (;;) {
      const slow = setTimeout(() => this.onFault("PAL is slow to answer."), SLOW_MS);
      try {
        const reply = await call("desk", request);
        this.onFault("");
        return reply;
      } catch (error) {
        this.onFault(error instanceof Refusal ? "" : error.message);
        if (!insist || error instanceof Refusal) throw error;
      } finally {
        clearTimeout(slow);
      }
      await new Promise((resolve) => setTimeout(resolve, AGAIN_MS));
    }
  }

  leave() {
    call("desk", { ...this.identity(), action: "leave" }, { keepalive: true, signal: null }).catch(() => {});
  }
}

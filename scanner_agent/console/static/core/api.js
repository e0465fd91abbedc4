// Requests to the daemon, by way of the console's server.

/** A request that was refused or not answered, with the wire's code, sentence and objections. */
export class Failure extends Error {
  constructor(code, message, objections = []) {
    super(message);
    this.code = code;
    this.objections = objections;
  }

  /** It may or may not have taken effect. */
  get unanswered() {
    return ["no-daemon", "timeout", "no-console"].includes(this.code);
  }

  /** The operator was asked about it, and said no. */
  get declined() {
    return this.code === "declined";
  }
}

export const NO_CONSOLE =
  "The console's own program has stopped. Start `scanner-agent console` again, and open the address that it prints.";

/** The name for this shift; empty until one is given. */
export function operator() {
  return sessionStorage.getItem("operator") ?? "";
}

/** A request that takes effect once, however often it is sent. */
export function request(op, args = {}) {
  return { id: crypto.randomUUID(), op, args, operator: operator() };
}

export async function send(request) {
  let reply;
  try {
    const response = await fetch("call", { method: "POST", body: JSON.stringify(request) });
    reply = await response.json();
  } catch {
    throw new Failure("no-console", NO_CONSOLE);
  }
  if (reply.error) throw new Failure(reply.error.code, reply.error.message, reply.error.objections);
  return reply.result;
}

export function call(op, args) {
  return send(request(op, args));
}

/** Every item of a paged listing, whose reply holds them under the name of its op. */
export async function listAll(op, args) {
  const items = [];
  let after = null;
  do {
    const part = await call(op, { ...args, after, limit: 250 });
    items.push(...part[op]);
    after = part.next;
  } while (after !== null);
  return items;
}

/** A long list in parts that a request can hold. */
export function inParts(items, size = 500) {
  const count = Math.ceil(items.length / size);
  return Array.from({ length: count }, (_, part) => items.slice(part * size, (part + 1) * size));
}

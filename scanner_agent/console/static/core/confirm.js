// The daemon refuses a request that would overrule or overwrite something, and says what, until it is forced.

import { ask } from "../ui/dialog.js";
import { Failure, request, send } from "./api.js";

/** Send a request, and ask the operator if the daemon wants that. `resending(forced)` hears of a yes. */
export async function sendConfirmed(first, resending) {
  try {
    return await send(first);
  } catch (error) {
    if (error.code !== "unconfirmed") throw error;
    const text = error.objections.map((objection) => objection.message).join(" ");
    if (!(await ask("Go ahead?", text, "Go ahead"))) throw new Failure("declined", "Nothing was changed.");
    const forced = { ...request(first.op, { ...first.args, force: true }), operator: first.operator };
    resending?.(forced);
    return send(forced);
  }
}

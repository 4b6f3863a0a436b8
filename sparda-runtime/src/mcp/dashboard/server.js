// Asks the app, and puts into plain words whatever keeps it from answering.

/** Taken from the address, since a proxy may have put the endpoint under any prefix. */
const ENDPOINT = location.origin + location.pathname.replace(/\/ui\/*$/, "");
const PATIENCE_S = 15;

/** Only here: storage would be open to the app's own pages, which share this origin. */
let operatorKey = "";

export class KeyRefused extends Error {}

/** @param {string} key */
export function useKey(key) {
  operatorKey = key;
}

/** @param {string} path @param {object} [body] */
export async function ask(path, body) {
  const stray = operatorKey.match(/[^ -~]/u);
  if (stray) {
    throw new KeyRefused(
      `The key has the character ${stray[0]} in it. Paste it again, with no quotes around it.`,
    );
  }
  const response = await send(path, body);
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;

  const words = answer?.error?.message ?? answer?.error;
  if (response.status === 401 && words) throw new KeyRefused(explainRefusedKey(words));
  throw new Error(
    words ?? `The app is not answering: something in front of it gave status ${response.status}.`,
  );
}

/** @param {string} path @param {object} [body] */
async function send(path, body) {
  const signal = AbortSignal.timeout(PATIENCE_S * 1000);
  try {
    return await fetch(`${ENDPOINT}/${path}`, {
      headers: { "x-sparda-key": operatorKey, "content-type": "application/json" },
      // A redirect would take the key along.
      redirect: "error",
      signal,
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    });
  } catch {
    if (signal.aborted) throw new Error(`The app has not answered for ${PATIENCE_S} seconds.`);
    throw new Error("The app is not answering. It may have stopped, or the network may be down.");
  }
}

/** @param {string} words The server's. */
function explainRefusedKey(words) {
  if (!words.includes("has been given none")) return "That is not the operator key.";
  const remedy = "Set SPARDA_OPERATOR_KEY and restart it, or run `cargo sparda init`.";
  return `The app has no operator key, so nobody can sign in. ${remedy}`;
}

/** @param {unknown} error */
export function reason(error) {
  return error instanceof Error ? error.message : `${error}`;
}

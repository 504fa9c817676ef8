// Requests to the coordinator.

const PATIENCE = 20_000;

/** Relative to the page, which may be behind a proxy, and without any password in its address. */
export const address = (path) => new URL(path, location.origin + location.pathname);

export async function getJson(path, query = {}) {
  const url = address(path);
  url.search = new URLSearchParams(query);
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Holds the newest answer for a key. It asks one question at a time, and again after a failure. */
export class Wanted {
  value = null;
  #held;
  #wanted;
  #isAsking = false;

  constructor(ask, onArrival) {
    this.ask = ask;
    this.onArrival = onArrival;
  }

  async want(...key) {
    this.#wanted = key;
    if (this.#isAsking || String(key) === this.#held) return;
    this.#isAsking = true;
    try {
      this.value = await this.ask(...key);
      this.#held = String(key);
    } catch {
      return; // The next poll wants it again, and reports a lost coordinator.
    } finally {
      this.#isAsking = false;
    }
    this.onArrival();
    this.want(...this.#wanted);
  }
}

// Requests to the monitor.

const PATIENCE = 30_000;

let token = null; // Until one is typed in, the browser sends the one that opened the page.

export const useToken = (typed) => (token = typed);

/** The monitor answered, and said no. */
export class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.wantsToken = status === 401;
  }
}

export async function get(path, query = {}, patience = PATIENCE) {
  // Relative to the page, which may be behind a proxy, and without any password in its address.
  const url = new URL(path, location.origin + location.pathname);
  url.search = new URLSearchParams(query);
  const headers = token === null ? {} : { Authorization: `Bearer ${token}` };
  const response = await fetch(url, { headers, signal: AbortSignal.timeout(patience) });
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response;
}

export const getJson = async (path, query) => (await get(path, query)).json();

/** Gets the answer to the newest question. It asks one at a time, and again after a failure. */
export class Wanted {
  error = null; // of the last attempt
  #answered;
  #wanted;
  #isAsking = false;

  constructor(ask, onAnswer) {
    Object.assign(this, { ask, onAnswer });
  }

  get isWaiting() {
    return JSON.stringify(this.#wanted) !== this.#answered;
  }

  async want(question) {
    this.#wanted = question;
    if (this.#isAsking || !this.isWaiting) return;
    this.#isAsking = true;
    let answer;
    try {
      answer = await this.ask(question);
    } catch (error) {
      this.error = error; // The next poll wants it again.
      return;
    } finally {
      this.#isAsking = false;
    }
    [this.#answered, this.error] = [JSON.stringify(question), null];
    this.onAnswer(answer, question);
    this.want(this.#wanted);
  }
}

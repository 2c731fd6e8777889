// Decides whether a failed call goes again, and waits until then.
import { setTimeout as sleep } from 'node:timers/promises';
import { contract } from './contract.js';
import { tr } from './texts.js';

const { firstMs, longestMs, longestOfflineMs } = contract.pauses;

/** One for each step, summary or side call. A fault that may pass is waited for, and spends none of the other faults' retries. */
export class Waiter {
  #adapter;
  #call;
  #holds;
  #failures = 0;
  #retries = 0;
  /** When the first fault that may pass has been waited for long enough. */
  #deadline;
  #banner;

  /** `call` is `{sessionId, purpose}`. Without `holds`, every fault gets only the retries, and no banner is touched. */
  constructor(adapter, call, { holds = true } = {}) {
    this.#adapter = adapter;
    this.#call = call;
    this.#holds = holds;
  }

  /** The pause before the call with this signal goes again, or nothing if it has failed for good. */
  pauseAfter(failure, signal) {
    const { maxRetries, retryableCodes, outageWaitMs = 0 } = this.#adapter.state;
    if (!maxRetries || !retryableCodes?.includes(failure.code)) return undefined;
    const hold = this.#holds ? this.#adapter.bridge.holdFor(signal, failure) : undefined;
    const stated = failure.providerRetryAfterMs;
    const growing = Math.min(firstMs * 2 ** this.#failures++, hold?.offline ? longestOfflineMs : longestMs);
    const mayRetry = (hold ? this.#failures : ++this.#retries) <= maxRetries && (stated ?? 0) <= longestMs;
    if (hold) this.#deadline ??= Date.now() + outageWaitMs;
    const left = hold ? this.#deadline - Date.now() : 0;
    this.#banner = undefined;
    if (left <= (stated ?? 0)) return mayRetry ? stated ?? growing : undefined;
    const isTold = stated > longestMs;
    this.#banner = {
      id: 'waiting',
      tone: 'busy',
      title: hold.title,
      text: hold.text,
      detail: isTold ? tr('ChatGPT asked for a pause. The task goes on at {time}.') : tr('The task goes on by itself. It waits until {time} at most.'),
      at: (isTold ? Date.now() + stated : this.#deadline) / 1000,
    };
    return mayRetry ? stated ?? growing : Math.min(Math.max(stated ?? 0, growing), left);
  }

  /** Rejects at once on abort. The banner stays until `end`, so that it does not flicker between attempts. */
  async wait(pause, signal) {
    this.#adapter.bridge.retrying(this.#call, pause);
    if (this.#holds) this.#adapter.showBanner(this.#call.sessionId, this.#banner);
    await sleep(pause, undefined, { signal });
  }

  end() {
    if (this.#failures === 0) return;
    this.#adapter.bridge.retrying(this.#call);
    if (this.#holds) this.#adapter.showBanner(this.#call.sessionId);
  }
}

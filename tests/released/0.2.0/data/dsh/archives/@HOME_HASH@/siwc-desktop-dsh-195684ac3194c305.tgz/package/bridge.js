// Calls to the bridge process. An exception that escaped a callback here would end all of DSH.
import { contract } from './contract.js';
import { LlmError, failed } from './host.js';
import { lineSplitter } from './lines.js';
import { sentences, tr } from './texts.js';

// The batches that a call may have unread. Credit is returned half a window at a time.
const WINDOW = 64;

const update = () => tr("Update the plugin on SIWC Desktop's Harness page.");
const retry = () => tr('It restarts with the next request. If this happens again, run “siwc doctor”.');
const MESSAGES = {
  BRIDGE_MISSING: () => [tr('SIWC Desktop or its data folder is no longer where the plugin expects it.'), update()],
  BRIDGE_VERSION_MISMATCH: () => [tr('This plugin belongs to another version of SIWC Desktop.'), update()],
  BRIDGE_CRASHED: () => [tr("SIWC Desktop's bridge stopped unexpectedly."), retry()],
  BRIDGE_UNRESPONSIVE: () => [tr("SIWC Desktop's bridge did not answer when it was started."), retry()],
  BRIDGE_PROTOCOL_ERROR: () => [tr("SIWC Desktop's bridge sent something that the plugin cannot read."), retry()],
  PLUGIN_DISPOSED: () => [tr('DSH unloaded the ChatGPT plugin during this request. Send it again.')],
  REQUEST_TOO_LARGE: () => [tr('The conversation is too large to send. Run /compact, or start a new session.')],
};

const bridgeError = (code) => failed(code, sentences(...MESSAGES[code]()));

/** Thrown, before any item, by a call whose keys the bridge cannot use. */
export const RESEND = Symbol('resend');

export class Bridge {
  #launch;
  #onState;
  /** The running process, if there is one: `{child, calls, greeted, ready, cached, deadline, dropped}`. */
  #link;
  #report;
  #lastId = 0;
  #disposed = false;

  constructor(launch, onState) {
    this.#launch = launch;
    this.#onState = onState;
  }

  /** The keys that the running bridge has said it holds. Undefined if it offers no cache, or is not ready. */
  get cached() {
    return this.#link?.cached;
  }

  /** Starts the process ahead of need. */
  start() {
    try {
      this.#connect();
    } catch {
      // The first call tries again, and reports the failure.
    }
  }

  /** Tells this bridge, and any later one, which optional parts run. */
  report(report) {
    this.#report = report;
    if (report && this.#link?.ready?.takesReports) send(this.#link, { type: 'report', ...report });
  }

  /** Settles once a start in progress has ended either way, or on abort. */
  async started(signal) {
    if (!this.#link || this.#link.ready || signal?.aborted) return;
    const aborted = new Promise((resolve) => signal?.addEventListener('abort', resolve, { once: true }));
    await Promise.race([this.#link.greeted.promise, aborted]);
  }

  /** Throws unless the bridge's `ready` has this flag. An unknown call would end it, and every chat with it. */
  async require(flag, signal) {
    const link = this.#connect();
    await this.started(signal);
    signal?.throwIfAborted();
    if (!link.ready?.[flag]) throw bridgeError(link.dropped ?? 'BRIDGE_VERSION_MISMATCH');
  }

  dispose() {
    this.#disposed = true;
    if (this.#link) this.#drop(this.#link, 'PLUGIN_DISPOSED');
  }

  /** Yields each item of the answer. Leaving early or aborting cancels the call. */
  async *call(header, signal, payload = '') {
    signal?.throwIfAborted();
    const id = ++this.#lastId;
    const line = Buffer.from(`${JSON.stringify({ ...header, id, credit: WINDOW })}\t${payload}\n`);
    if (line.length > contract.maxLineBytes) throw bridgeError('REQUEST_TOO_LARGE');
    const link = this.#connect();
    const call = { batches: [], keyed: 'keys' in header, unfinished: header.type === 'stream', ended: false, wake() {} };
    const cancel = () => {
      if (link.calls.delete(id)) send(link, { type: 'cancel', id });
      call.wake();
    };
    link.calls.set(id, call);
    signal?.addEventListener('abort', cancel);
    link.child.stdin.write(line);
    try {
      for (let read = 0; ;) {
        signal?.throwIfAborted();
        if (call.batches.length > 0) {
          yield* call.batches.shift();
          if (++read % (WINDOW / 2) === 0 && !call.ended) send(link, { type: 'more', id, credit: WINDOW / 2 });
        } else if (!call.ended) await new Promise((resolve) => { call.wake = resolve; });
        else if (call.error) throw call.error;
        else return;
      }
    } finally {
      signal?.removeEventListener('abort', cancel);
      cancel();
    }
  }

  #connect() {
    if (this.#disposed) throw bridgeError('PLUGIN_DISPOSED');
    if (this.#link) return this.#link;
    const link = { calls: new Map(), greeted: Promise.withResolvers() };
    const feed = lineSplitter(contract.maxLineBytes, (line) => this.#receive(link, JSON.parse(line)));
    try {
      link.child = this.#launch().on('error', () => this.#drop(link, 'BRIDGE_MISSING'));
      // A pipe's error is always followed by the end of the output, which is what gets reported.
      link.child.stdin.on('error', () => {});
      link.child.stdout.on('error', () => {}).on('close', () => this.#drop(link, 'BRIDGE_CRASHED'));
    } catch {
      throw bridgeError('BRIDGE_MISSING');
    }
    link.child.stdout.on('data', (bytes) => {
      try {
        feed(bytes);
      } catch {
        this.#drop(link, 'BRIDGE_PROTOCOL_ERROR');
      }
    });
    link.deadline = setTimeout(() => this.#drop(link, 'BRIDGE_UNRESPONSIVE'), contract.handshakeTimeoutMs);
    send(link, { type: 'hello', protocol: contract.protocol });
    return (this.#link = link);
  }

  #receive(link, message) {
    if (link !== this.#link) return;
    const call = link.calls.get(message.id);
    switch (link.ready ? message.type : `first ${message.type}`) {
      case 'first ready':
        if (message.protocol !== contract.protocol) return this.#drop(link, 'BRIDGE_VERSION_MISMATCH');
        this.#onState(message.state);
        link.ready = message;
        if (message.caches) link.cached = new Set();
        this.report(this.#report);
        clearTimeout(link.deadline);
        return link.greeted.resolve();
      case 'state':
        return this.#onState(message);
      case 'cached':
        for (const key of message.added) link.cached.add(key);
        for (const key of message.dropped) link.cached.delete(key);
        return;
      case 'resend':
        if (call && !call.keyed) throw new TypeError('nothing was left out');
        return call && end(link, message.id, RESEND);
      case 'items':
        // What was already on its way to a cancelled call is dropped.
        if (!call) return;
        if (call.batches.push([...message.items]) > WINDOW) throw new RangeError('credit exceeded');
        if (message.items.at(-1)?.type === 'finish') call.unfinished = false;
        return call.wake();
      case 'end': {
        const { failure } = message;
        // DSH would take a stream that merely stops for a success.
        if (call?.unfinished && !failure) throw new TypeError('no finish');
        return call && end(link, message.id, failure && new LlmError(failure.message, failure.code, failure));
      }
      default:
        throw new TypeError('unexpected message');
    }
  }

  // Never a kill: the bridge may be saving a rotated token, and leaves by itself once its input closes.
  #drop(link, code) {
    if (link !== this.#link) return;
    this.#link = undefined;
    link.dropped = code;
    clearTimeout(link.deadline);
    link.greeted.resolve();
    link.child.stdin.end();
    link.child.stdout.destroy();
    link.child.unref();
    for (const id of link.calls.keys()) end(link, id, bridgeError(code));
  }
}

function send(link, message) {
  link.child.stdin.write(`${JSON.stringify(message)}\n`);
}

function end(link, id, error) {
  Object.assign(link.calls.get(id), { ended: true, error }).wake();
  link.calls.delete(id);
}

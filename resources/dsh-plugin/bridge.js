// Calls to the bridge process. An exception that escaped a callback here would end all of DSH.
import { contract } from './contract.js';
import { LlmError, failed } from './host.js';
import { lineSplitter } from './lines.js';

// The batches that a call may have unread. Credit is returned half a window at a time.
const WINDOW = 64;

/** Thrown, before any item, by a call whose keys the bridge cannot use. */
export const RESEND = Symbol('resend');

export class Bridge {
  #launch;
  #onState;
  /** The running process, if there is one: `{child, calls, greeted, ready, cached, deadline}`. */
  #link;
  #report;
  #lastId = 0;
  #disposed = false;
  /** By signal. DSH keeps only the fields of a failure that it knows. */
  #failures = new WeakMap();
  /** By ID: the tasks that the next bridge must hear of. */
  #tasks = new Map();
  /** By kind: carries out an order of the window or a command. It is given the fields, and may throw. */
  orders = new Map();
  /** Told of each call to `retrying`. */
  onRetry;

  constructor(launch, onState) {
    this.#launch = launch;
    this.#onState = onState;
  }

  /** The keys that the running bridge has said it holds. Starts it if need be. */
  get cached() {
    return this.#connect().cached;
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
    if (report) this.tell({ type: 'report', ...report });
  }

  /** Says that a failed call is sent again after `delayMs`. Without a delay, it no longer is. */
  retrying({ sessionId, purpose }, delayMs) {
    this.tell({ type: 'retry', sessionId, purpose, delayMs });
    this.onRetry?.(sessionId, delayMs, purpose);
  }

  /** Tells this bridge how a task stands. While it is open, any later bridge is told too. */
  task(news, isOpen) {
    this.tell(news);
    if (isOpen || !this.#link) this.#tasks.set(news.id, { news, isOpen });
    else this.#tasks.delete(news.id);
  }

  /** For what is worth no start of the bridge. */
  tell(message) {
    if (this.#link) send(this.#link, message);
  }

  /** Settles once a start in progress has ended either way, or on abort. */
  async started(signal) {
    if (!this.#link || this.#link.ready || signal?.aborted) return;
    const aborted = new Promise((resolve) => signal?.addEventListener('abort', resolve, { once: true }));
    await Promise.race([this.#link.greeted.promise, aborted]);
  }

  dispose() {
    this.#disposed = true;
    if (this.#link) this.#drop(this.#link, 'PLUGIN_DISPOSED');
  }

  /** If the last call with this signal may be held for this failure: `{title, text, offline}`. */
  holdFor(signal, { message }) {
    const last = this.#failures.get(signal);
    return last?.message.endsWith(message) ? last.hold : undefined;
  }

  /** Yields each item of the answer, after `observe` has seen its batch. Leaving early or aborting cancels the call. */
  async *call(header, signal, payload = '', observe = () => {}) {
    signal?.throwIfAborted();
    const id = ++this.#lastId;
    const line = Buffer.from(`${JSON.stringify({ ...header, id, credit: WINDOW })}\t${payload}\n`);
    if (line.length > contract.maxLineBytes) throw failed('REQUEST_TOO_LARGE');
    const link = this.#connect();
    const call = { batches: [], signal, keyed: 'keys' in header, unfinished: header.type === 'stream', wake() {} };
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
          observe(call.batches[0]);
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
    if (this.#disposed) throw failed('PLUGIN_DISPOSED');
    if (this.#link) return this.#link;
    const link = { calls: new Map(), cached: new Set(), greeted: Promise.withResolvers() };
    const feed = lineSplitter(contract.maxLineBytes, (line) => this.#receive(link, JSON.parse(line)));
    try {
      link.child = this.#launch().on('error', () => this.#drop(link, 'BRIDGE_MISSING'));
      // A pipe's error is always followed by the end of the output, which is what gets reported.
      link.child.stdin.on('error', () => {});
      link.child.stdout.on('error', () => {}).on('close', () => this.#drop(link, 'BRIDGE_CRASHED'));
    } catch {
      throw failed('BRIDGE_MISSING');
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
    this.#link = link;
    // Ahead of any call, whose errors are worded by it.
    this.report(this.#report);
    for (const { news, isOpen } of [...this.#tasks.values()]) this.task(news, isOpen);
    return link;
  }

  #receive(link, message) {
    if (link !== this.#link) return;
    const call = link.calls.get(message.id);
    switch (link.ready ? message.type : `first ${message.type}`) {
      case 'first ready':
        if (message.protocol !== contract.protocol) return this.#drop(link, 'BRIDGE_VERSION_MISMATCH');
        this.#onState(message.state);
        link.ready = true;
        clearTimeout(link.deadline);
        return link.greeted.resolve();
      case 'state':
        return this.#onState(message);
      case 'order':
        return void this.#obey(link, message);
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
        call.began ||= message.items[0]?.type === 'block-start';
        if (message.items.at(-1)?.type === 'finish') call.unfinished = false;
        return call.wake();
      case 'end': {
        const { failure } = message;
        // DSH would take a stream that merely stops for a success.
        if (call?.unfinished && !failure) throw new TypeError('no finish');
        // A reply that has begun has used the plan.
        if (call?.signal && failure) this.#failures.set(call.signal, call.began ? undefined : failure);
        return call && end(link, message.id, failure && new LlmError(failure.message, failure.code, failure));
      }
      default:
        throw new TypeError('unexpected message');
    }
  }

  async #obey(link, { id, kind, fields }) {
    let error;
    try {
      await this.orders.get(kind)(fields);
    } catch (thrown) {
      // Never its message, which may quote a title or a path.
      error = typeof thrown?.code === 'string' && thrown.code ? thrown.code : 'failed';
    }
    if (link === this.#link) send(link, { type: 'done', id, error });
  }

  // Never a kill: the bridge may be saving a rotated token, and leaves by itself once its input closes.
  #drop(link, code) {
    if (link !== this.#link) return;
    this.#link = undefined;
    clearTimeout(link.deadline);
    link.greeted.resolve();
    link.child.stdin.end();
    link.child.stdout.destroy();
    link.child.unref();
    for (const id of link.calls.keys()) end(link, id, failed(code));
    // A task's set time needs a bridge even if no call comes. One that never got ready is not tried again.
    if (link.ready && this.orders.has('continue')) setTimeout(() => this.start(), contract.restartPauseMs).unref();
  }
}

function send(link, message) {
  link.child.stdin.write(`${JSON.stringify(message)}\n`);
}

function end(link, id, error) {
  Object.assign(link.calls.get(id), { ended: true, error }).wake();
  link.calls.delete(id);
}

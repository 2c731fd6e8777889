// DSH carries on after a failed compaction, with a history that only grows. This stops the turn instead.
import { CONTEXT_WINDOW_EXCEEDED_CODE, errorChain, isAgentLoopRequest } from '@deepseek-ai/dsh-llm';
import { CANCELLED } from './summary.js';

const REQUIRED = 'SIWC_COMPACTION_REQUIRED';
// Even a terse checkpoint is about this long, so failing to shrink less is no fault.
const MIN_SHRINKABLE_TOKENS = 800;

export const tooShortToShrink = (reason) =>
  Number(/^summary is not smaller .* >= (\d+)\)$/.exec(reason)?.[1]) < MIN_SHRINKABLE_TOKENS;

/** Why the last committed compaction failed, or null. Folded from the log, so it survives a restart. */
const lastFailure = {
  key: 'siwcCompactionFailure',
  stateVersion: 1,
  stateSchema: { parse: (reason) => (reason === null ? null : String(reason)) },
  init: () => null,
  apply(reason, { type, data }) {
    if (type !== 'compaction/end' || data.error?.startsWith(CANCELLED)) return reason;
    return data.error === undefined || tooShortToShrink(data.error) ? null : data.error;
  },
};

export class Guard {
  #ctx;
  #applies;
  // By each turn's signal. Every preset's guard hears every model call, but only its own agents' steps.
  #turns = new WeakMap();

  /** `applies(agent)` says whether to guard an agent now; `compact(agent, signal)` forces a compaction. */
  constructor(ctx, applies, compact) {
    this.#ctx = ctx;
    this.#applies = applies;
    ctx.sessionProjections.register(lastFailure);
    // The new prompt is not in the history yet, so this compaction cannot summarise it away.
    ctx.on('agent/pre-step', async ({ agent, signal }, next) => {
      const turn = this.#turn(agent, signal);
      // A failure is noted by the engine, and reported below.
      if (this.#reasonToStop(turn) && !this.#failureInTurn(turn)) await compact(agent, signal).catch(() => {});
      return next();
    });
    // Here the prompt is already in the history, and the call's true provider is known.
    ctx.on('llm/stream', (options, next) => {
      const turn = isAgentLoopRequest(options) && this.#turns.get(options.signal);
      const reason = turn && this.#reasonToStop(turn);
      return reason ? refusal(reason) : next();
    });
    // The repeated call is refused above, which tells the user why the overflow was not cured.
    ctx.on('agent/request-error', ({ agent, failure, signal }, next) => {
      const uncured = failure.code === CONTEXT_WINDOW_EXCEEDED_CODE && this.#reasonToStop(this.#turn(agent, signal));
      return uncured ? { kind: 'retry' } : next();
    });
  }

  /** Notes how a whole automatic compaction went, which can fail without leaving a mark in the log. */
  note(agent, signal, error) {
    this.#turn(agent, signal).failure = error && { route: routeOf(agent), reason: errorChain(error) };
  }

  #turn(agent, signal) {
    if (!this.#turns.has(signal)) this.#turns.set(signal, { agent, failure: undefined });
    return this.#turns.get(signal);
  }

  // Pressure is judged against the previous request's model, which the user may just have left.
  #failureInTurn({ agent, failure }) {
    return failure?.route === routeOf(agent) ? failure.reason : undefined;
  }

  #reasonToStop(turn) {
    if (!this.#applies(turn.agent)) return undefined;
    return this.#failureInTurn(turn) ?? this.#ctx.sessionProjections.stateOf(turn.agent.session, lastFailure.key);
  }
}

function routeOf(agent) {
  const config = agent.session.requestHeader()?.config;
  return `${config?.provider}/${config?.model}`;
}

async function* refusal(reason) {
  const message = `${REQUIRED}: This conversation could not be compacted, so the turn was stopped. `
    + 'Your message is kept. Send another to try again, run /compact, or start a new session with a short handoff. '
    + `The cause: ${reason}`;
  yield { type: 'finish', reason: { kind: 'error', failure: { code: REQUIRED, message } } };
}

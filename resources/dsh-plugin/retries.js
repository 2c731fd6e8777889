// Gives DSH the bridge's retry policy, and holds a step whose fault may pass once DSH's retries are spent.
import { createUserMessage, resolveRetryPolicy } from '@deepseek-ai/dsh-llm';
import { contract } from './contract.js';
import { notice } from './messages.js';
import { tr } from './texts.js';
import { Waiter } from './waiting.js';

// DSH gives up on a longer Retry-After. Its own backoff stays below this, at 8 s for the fifth retry.
const backoff = { initialDelayMs: contract.pauses.firstMs, maxDelayMs: contract.pauses.longestMs };

export function apply(ctx, adapter, { safely, extend, turnOff }) {
  adapter.retryPolicyFor = ({ maxRetries, retryableCodes }) =>
    safely(() => resolveRetryPolicy({ mode: 'normal', maxRetries, retryableCodes, backoff }, 'siwc-desktop-dsh'));

  /** By session ID, for each step that has failed: `{waiter, agent, held}`. */
  const steps = new Map();
  // A hold that outlived the plugin would keep its turn open.
  const lifetime = new AbortController();
  ctx.effect(() => () => lifetime.abort());

  ctx.on('agent/request-error', async ({ agent, provider, failure, signal }, next) => {
    const sessionId = agent.session.id;
    const pause = provider === contract.route ? safely(() => {
      if (!steps.has(sessionId)) steps.set(sessionId, { agent, waiter: new Waiter(adapter, { sessionId }) });
      return steps.get(sessionId).waiter.pauseAfter(failure, signal);
    }) : undefined;
    const action = await next();
    if (action || pause === undefined || signal.aborted) return action;
    const step = Object.assign(steps.get(sessionId), { held: true });
    return step.waiter.wait(pause, AbortSignal.any([signal, lifetime.signal])).then(() => ({ kind: 'retry' }), () => undefined);
  }, { prepend: true });

  // DSH would send a held step to the model that it began with.
  async function goOnWithNewModel(agent) {
    agent.cancel({ kind: 'user' }, { keepInbox: true });
    await agent.whenIdle();
    agent.steer(createUserMessage(notice(tr('The model was changed while the task waited. Go on with the task.'))));
  }

  extend(({ sessionId, purpose }) => {
    const step = purpose === undefined && steps.get(sessionId);
    return step && {
      observe([first]) {
        if (first?.type !== 'block-start') return;
        step.held = false;
        adapter.showBanner(sessionId);
      },
    };
  });

  ctx.on('session/event', ({ id }, { type, data }) => safely(() => {
    const step = steps.get(id);
    if (!step) return;
    // The bridge shows each pause, and cannot know of one by itself.
    if (type === 'llm/retry') adapter.bridge.retrying({ sessionId: id }, data.delayMs);
    else if (type === 'model/selection' && step.held) {
      step.held = false;
      queueMicrotask(() => goOnWithNewModel(step.agent).catch(turnOff));
    } else if (type === 'step/end') {
      steps.delete(id);
      step.waiter.end();
    }
  }));
}

// Gives DSH the bridge's retry policy, and holds a step whose fault may pass once DSH's retries are spent.
import { createUserMessage, resolveRetryPolicy } from '@deepseek-ai/dsh-llm';
import { contract } from './contract.js';
import { hasArmedGoal, resumeGoal } from './goals.js';
import { notice } from './messages.js';
import { tr } from './texts.js';
import { Waiter } from './waiting.js';

// DSH gives up on a longer Retry-After. Its own backoff stays below this, at 8 s for the fifth retry.
const backoff = { initialDelayMs: contract.pauses.firstMs, maxDelayMs: contract.pauses.longestMs };

export function apply(ctx, adapter, { safely, extend, turnOff }) {
  adapter.retryPolicyFor = ({ maxRetries, retryableCodes }) =>
    safely(() => resolveRetryPolicy({ mode: 'normal', maxRetries, retryableCodes, backoff }, 'siwc-desktop-dsh'));

  /** By session ID, for each step that has failed: `{waiter, held}`. */
  const steps = new Map();
  // A hold that outlived the plugin would keep its turn open.
  const lifetime = new AbortController();
  ctx.effect(() => () => lifetime.abort());

  ctx.on('agent/request-error', async ({ agent, provider, failure, signal }, next) => {
    const sessionId = agent.session.id;
    const pause = provider === contract.route ? safely(() => {
      if (!steps.has(sessionId)) steps.set(sessionId, { waiter: new Waiter(adapter, { sessionId }) });
      return steps.get(sessionId).waiter.pauseAfter(failure, signal);
    }) : undefined;
    const step = pause !== undefined && Object.assign(steps.get(sessionId), { held: true });
    const action = await next();
    if (action || !step || signal.aborted) return action;
    return step.waiter.wait(pause, AbortSignal.any([signal, lifetime.signal])).then(() => ({ kind: 'retry' }), () => undefined);
  }, { prepend: true });

  // DSH would send a held step to the model that it began with.
  async function goOnWithNewModel(agent) {
    const hadGoal = hasArmedGoal(ctx, agent);
    agent.cancel({ kind: 'user' }, { keepInbox: true });
    await agent.whenIdle();
    agent.steer(createUserMessage(notice(tr('The model was changed while the task waited. Go on with the task.'))));
    // DSH pauses a goal whose turn is cancelled.
    if (hadGoal) resumeGoal(ctx, agent, ['active', 'paused']);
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

  ctx.on('session/event', (session, { type, data }) => safely(() => {
    const { id } = session;
    const step = steps.get(id);
    const summaryWaits = () => adapter.banners.get(id)?.id === 'waiting' && adapter.trigger?.isCompacting(session);
    if (type === 'model/selection' && (step?.held || summaryWaits())) {
      if (step) step.held = false;
      queueMicrotask(() => goOnWithNewModel(ctx.get('agents').get(id)).catch(turnOff));
    } else if (step && type === 'llm/retry') {
      // The bridge shows each pause, and cannot know of one by itself.
      adapter.bridge.retrying({ sessionId: id }, data.delayMs);
    } else if (step && type === 'step/end') {
      steps.delete(id);
      step.waiter.end();
    }
  }));
}

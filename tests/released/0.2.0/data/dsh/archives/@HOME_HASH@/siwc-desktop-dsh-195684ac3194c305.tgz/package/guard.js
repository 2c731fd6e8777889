// DSH carries on after a failed compaction, with a history that only grows. This stops the turn instead.
// Nothing is remembered past the step, because DSH judges again at the next one whether compaction is needed.
import { CONTEXT_WINDOW_EXCEEDED_CODE, isAgentLoopRequest } from '@deepseek-ai/dsh-llm';
import { COMPACTION_FAILED, contract } from './contract.js';
import { failed, refusal } from './host.js';
import { tooShortToShrink } from './output.js';
import { sentences, tr } from './texts.js';

export function apply(ctx, _adapter, { intercept, safely }) {
  /** For each session's current step: `{summarized, failure, sent}`. The first has a summary's messages. */
  const steps = new WeakMap();
  const stepOf = (session) => steps.get(session) ?? steps.set(session, {}).get(session);

  function note(session, reason) {
    const { provider, model } = session.requestHeader()?.config ?? {};
    const step = stepOf(session);
    const counts = reason !== undefined && provider === contract.route && !tooShortToShrink(reason, step.summarized);
    step.failure = counts ? { model, reason } : undefined;
  }

  ctx.on('session/event', (session, { type, data }) => safely(() => {
    // So a failed /compact, which runs between turns, stops nothing.
    if (type === 'turn/start' || type === 'step/end') steps.delete(session);
    else if (type === 'compaction/end' && stepOf(session).summarized) note(session, data.error);
  }));
  ctx.on(COMPACTION_FAILED, (session, reason) => safely(() => note(session, reason)));

  // Here the prompt is already in the history, and the call's true model is known.
  intercept((options) => {
    const session = options.sessionId && ctx.get('sessions').get(options.sessionId);
    if (session && options.purpose === 'compaction') stepOf(session).summarized = options.messages;
    if (!session || !isAgentLoopRequest(options)) return undefined;
    const { failure, sent } = stepOf(session);
    // Pressure was judged against the previous request's model, which the user may just have left.
    if (!sent && failure?.model === options.model) return refusal(required(failure));
    steps.set(session, { sent: true, failure: sent ? failure : undefined });
    return undefined;
  });

  // After an overflow DSH tries again if pruning made room. If it gives up, this says why.
  ctx.on('agent/request-error', async (event, next) => {
    const action = await next();
    const failure = safely(() =>
      !action && event.failure.code === CONTEXT_WINDOW_EXCEEDED_CODE && stepOf(event.agent.session).failure);
    if (failure) throw required(failure);
    return action;
  });
}

function required({ reason }) {
  return failed('SIWC_COMPACTION_REQUIRED', sentences(
    tr('This conversation could not be compacted, so the turn was stopped.'),
    tr('Your message is kept. Send another to try again, run /compact, or start a new session with a short handoff.'),
    tr('The cause: {reason}', { reason }),
  ));
}

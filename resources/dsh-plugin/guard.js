// DSH carries on after a failed compaction, with a history that only grows. This stops a turn that cannot go on.
// Nothing is remembered past the step, because the next one judges again whether compaction is needed.
import { CONTEXT_WINDOW_EXCEEDED_CODE, isAgentLoopRequest } from '@deepseek-ai/dsh-llm';
import { contract } from './contract.js';
import { failed, refusal } from './host.js';
import { tooShortToShrink } from './output.js';
import { tr } from './texts.js';

export function apply(ctx, adapter, { intercept, safely }) {
  /** For each session's current step: `{onPlan, kept, failure, required}`. The last is set if DSH itself asked. */
  const steps = new WeakMap();
  const stepOf = (session) => steps.get(session) ?? steps.set(session, {}).get(session);

  function note(session, reason) {
    const { provider, model } = session.requestHeader()?.config ?? {};
    const step = stepOf(session);
    if (reason === undefined) Object.assign(step, { kept: true, failure: undefined });
    else if (provider === contract.route) {
      // Our trigger also compacts to save the plan, while the model still has room.
      step.required ||= !adapter.trigger?.isCompacting(session);
      if (!reason.includes('SIWC_SUMMARY_SKIPPED') && !tooShortToShrink(reason)) step.failure = { model, reason };
    }
  }

  ctx.on('session/event', (session, { type, data }) => safely(() => {
    // So a failed /compact, which runs between turns, stops nothing.
    if (type === 'turn/start' || type === 'step/end') steps.delete(session);
    else if (type === 'compaction/end' && stepOf(session).onPlan) note(session, data.error);
  }));

  // Here the prompt is already in the history, and the call's true model is known.
  intercept((options) => {
    const session = options.sessionId && ctx.get('sessions').get(options.sessionId);
    if (session && options.purpose === 'compaction') stepOf(session).onPlan = true;
    if (!session || !isAgentLoopRequest(options)) return undefined;
    const step = stepOf(session);
    // Pressure was judged against the previous request's model, which the user may just have left.
    if (step.failure?.model !== options.model) step.failure = undefined;
    if (step.failure && step.required && !step.kept && !step.sent) return refusal(stop(step.failure));
    step.sent = true;
    return undefined;
  });

  // After an overflow DSH tries again if pruning made room. If it gives up, this says why.
  ctx.on('agent/request-error', async (event, next) => {
    const action = await next();
    const failure = safely(() =>
      !action && event.failure.code === CONTEXT_WINDOW_EXCEEDED_CODE && stepOf(event.agent.session).failure);
    if (failure) throw stop(failure);
    return action;
  });
}

const stop = ({ reason }) => failed('SIWC_COMPACTION_REQUIRED', { after: tr('The cause: {reason}', { reason }) });

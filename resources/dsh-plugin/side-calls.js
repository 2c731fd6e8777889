// Titles, auto-review and the like set a cap or a temperature that no user can remove, and that the plan refuses.
// DSH sends each of them only once.
import { isAgentLoopRequest } from '@deepseek-ai/dsh-llm';
import { failed, refusal } from './host.js';
import { capped } from './output.js';
import { sentences, tr } from './texts.js';
import { Waiter } from './waiting.js';

const CODES = { maxTokens: 'UNSUPPORTED_MAX_TOKENS', temperature: 'UNSUPPORTED_TEMPERATURE', stop: 'UNSUPPORTED_STOP' };

export function apply(ctx, adapter, { intercept }) {
  // Our own request passes this listener too. Its signal marks it, even if another plugin copies it.
  const ours = new WeakSet();

  intercept((options) => {
    if (isAgentLoopRequest(options)) return refuseControls(ctx, options);
    // A summary has stricter rules of its own.
    if (options.purpose?.startsWith('compaction') || ours.has(options.signal)) return undefined;
    const { maxTokens, ...request } = options;
    delete request.temperature;
    request.signal = AbortSignal.any([options.signal].filter(Boolean));
    ours.add(request.signal);
    return capped(retried(ctx, adapter, request), maxTokens);
  });
}

/** Sends the call again while it fails before its first chunk. The caller's signal is its deadline. */
async function* retried(ctx, adapter, request) {
  // A call with no purpose, as auto-review is, would pass for a step. A hold would stall its task with nothing to say why.
  const waiter = new Waiter(adapter, { sessionId: request.sessionId, purpose: request.purpose ?? 'other' }, { holds: false });
  try {
    for (;;) {
      let began = false;
      let failure;
      let pause;
      for await (const chunk of ctx.llm.stream(request)) {
        failure = !began && chunk.reason?.kind === 'error' && chunk.reason.failure;
        pause = failure ? waiter.pauseAfter(failure) : undefined;
        if (pause !== undefined) break;
        began = true;
        yield chunk;
      }
      if (pause === undefined) return;
      const isAborted = await waiter.wait(pause, request.signal).then(() => false, () => true);
      if (isAborted) return yield* refusal({ failure }, 'aborted');
    }
  } finally {
    waiter.end();
  }
}

// The bridge would refuse the step too, but only here can it be told where the value comes from.
function refuseControls(ctx, options) {
  const control = Object.keys(CODES).find((key) => options[key] !== undefined && options[key]?.length !== 0);
  if (!control) return undefined;
  const agent = ctx.get('agents')?.get(options.sessionId);
  return refusal(failed(CODES[control], { step: remedy(control, agent) }));
}

function remedy(control, agent) {
  if (agent?.options[control] === undefined) {
    return sentences(
      tr('A DSH plugin adds it to each request (agent/request).'),
      tr("Remove it from that plugin's row in your cordis.patch.yml, then start a new session."),
    );
  }
  return agent.session.header.origin === 'subagent'
    ? tr("Remove agentOptions.{control} from the subagent tool's row in your preset or cordis.patch.yml.", { control })
    : tr("Remove max_tokens from the program that calls DSH's SDK, or {control} from the agent-loop row in your cordis.patch.yml.", { control });
}

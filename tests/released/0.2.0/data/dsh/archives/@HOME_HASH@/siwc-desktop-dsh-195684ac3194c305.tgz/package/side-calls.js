// Titles, auto-review and the like set a cap or a temperature that no user can remove, and that the plan refuses.
import { isAgentLoopRequest } from '@deepseek-ai/dsh-llm';
import { failed, refusal } from './host.js';
import { capped } from './output.js';
import { sentences, tr } from './texts.js';

const CODES = { maxTokens: 'UNSUPPORTED_MAX_TOKENS', temperature: 'UNSUPPORTED_TEMPERATURE', stop: 'UNSUPPORTED_STOP' };

export function apply(ctx, _adapter, { intercept }) {
  intercept((options) => {
    if (isAgentLoopRequest(options)) return refuseControls(ctx, options);
    const { maxTokens, temperature, ...request } = options;
    // A summary has stricter rules of its own.
    if (options.purpose === 'compaction' || (maxTokens === undefined && temperature === undefined)) return undefined;
    return capped(ctx.llm.stream(request), maxTokens);
  });
}

// The bridge would refuse the step too, but only here can it be told where the value comes from.
function refuseControls(ctx, options) {
  const control = Object.keys(CODES).find((key) => options[key] !== undefined && options[key]?.length !== 0);
  if (!control) return undefined;
  const agent = ctx.get('agents')?.get(options.sessionId);
  const cause = tr('A ChatGPT plan does not accept {control}.', { control });
  return refusal(failed(CODES[control], sentences(cause, remedy(control, agent))));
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

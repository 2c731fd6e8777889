// The bridge's retry count and retried codes, as a retry policy for DSH. Without it, DSH's own default applies.
import { resolveRetryPolicy } from '@deepseek-ai/dsh-llm';
import { contract } from './contract.js';

// DSH gives up on a longer Retry-After. Its own backoff stays below this, at 8 s for the fifth retry.
const backoff = { maxDelayMs: 60_000 };

export function apply(ctx, adapter, { safely }) {
  adapter.retryPolicyFor = ({ maxRetries, retryableCodes }) =>
    safely(() => resolveRetryPolicy({ mode: 'normal', maxRetries, retryableCodes, backoff }, 'siwc-desktop-dsh'));

  // The bridge shows each pause, and cannot know of one by itself.
  const pausing = new WeakSet();
  ctx.on('session/event', (session, { type, data }) => safely(() => {
    if (type === 'llm/retry' && data.provider === contract.route) {
      pausing.add(session);
      adapter.bridge.retrying({ sessionId: session.id }, data.delayMs);
    } else if (type === 'turn/end' && pausing.delete(session)) adapter.bridge.retrying({ sessionId: session.id });
  }));
}

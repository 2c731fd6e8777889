// The bridge's retry count and retried codes, as a retry policy for DSH. Without it, DSH's own default applies.
import { resolveRetryPolicy } from '@deepseek-ai/dsh-llm';

// DSH gives up on a longer Retry-After. Its own backoff stays below this, at 8 s for the fifth retry.
const backoff = { maxDelayMs: 60_000 };

export function apply(_ctx, adapter, { safely }) {
  adapter.retryPolicyFor = ({ maxRetries, retryableCodes }) =>
    safely(() => resolveRetryPolicy({ mode: 'normal', maxRetries, retryableCodes, backoff }, 'siwc-desktop-dsh'));
}

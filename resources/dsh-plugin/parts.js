// The optional parts. One that this DSH cannot run is turned off and reported, and chat goes on.
import { contract } from './contract.js';
import { dshVersion } from './host.js';

const MAX_REASON_LENGTH = 300;

// A part imports DSH's names directly, so a missing one fails that import alone.
const imports = await Promise.allSettled(contract.parts.map((name) => import(`./${name}.js`)));

/**
 * Calls each part's `apply(ctx, adapter, part)`, and `onReport` now and whenever a part goes off.
 *
 * `part.safely(work)` gives the result of `work()`. If that throws, the part goes off and gives undefined.
 * `part.intercept(answer)` offers it each model call on the plan: `answer(options)` may give a stream.
 */
export function applyParts(ctx, adapter, onReport) {
  const parts = Object.fromEntries(contract.parts.map((name) => [name, { state: 'on' }]));
  const profile = ctx.get('profileContext');
  const report = () => onReport({ dshHome: profile?.home, profile: profile?.name, dshVersion, parts });

  contract.parts.forEach((name, index) => {
    const safely = (work) => {
      try {
        return parts[name].state === 'on' ? work() : undefined;
      } catch (error) {
        parts[name] = { state: 'off', reason: String(error?.message ?? error).slice(0, MAX_REASON_LENGTH) };
        report();
        return undefined;
      }
    };
    const intercept = (answer) => ctx.on('llm/stream', (options, next) =>
      (options.provider === contract.route && safely(() => answer(options))) || next());
    safely(() => {
      const { status, value, reason } = imports[index];
      if (status === 'rejected') throw reason;
      value.apply(ctx, adapter, { safely, intercept });
    });
  });
  report();
}

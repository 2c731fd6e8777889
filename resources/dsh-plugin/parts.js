// The optional parts. One that this DSH cannot run is turned off and reported, and chat goes on.
import { contract } from './contract.js';
import { dshVersion } from './host.js';

const MAX_REASON_LENGTH = 300;

const now = () => Date.now() / 1000;
const loadedAt = now();

// A part imports DSH's names directly, so a missing one fails that import alone.
const imports = await Promise.allSettled(contract.parts.map((name) => import(`./${name}.js`)));

/**
 * Calls each part's `apply(ctx, adapter, part)`, and `onReport` now and whenever the report changes.
 *
 * `part.safely(work)` gives the result of `work()`. If that throws, the part goes off and gives undefined.
 * `part.turnOff(error)` does the same for a failure that comes later.
 * `part.intercept(answer)` offers it each model call on the plan: `answer(options)` may give a stream.
 * `part.extend(extension)` adds to the adapter's `extensions`.
 * `part.summaryFailed(request, code, final)` reports a summary that is no checkpoint.
 * `part.report(facts)` adds to the report.
 * `part.obey(kind, carryOut)` takes that kind of order from the window and the commands.
 */
export function applyParts(ctx, adapter, onReport) {
  const parts = Object.fromEntries(contract.parts.map((name) => [name, { state: 'on' }]));
  const profile = ctx.get('profileContext');
  const facts = { dshHome: profile?.home, profile: profile?.name, dshVersion, parts, loadedAt, composedAt: now() };
  const report = (news) => onReport(Object.assign(facts, news));
  const summaryFailed = ({ sessionId, model }, code, final = true) =>
    report({ summaryFailure: { at: now(), sessionId, model, code, final } });
  const obey = (kind, carryOut) => report({ orders: [...adapter.bridge.orders.set(kind, carryOut).keys()] });
  // Some profiles apply a changed list of bundles while they run, and then need no restart.
  ctx.on('app-boot/config-reload', () => report({ composedAt: now() }));

  contract.parts.forEach((name, index) => {
    const turnOff = (error) => {
      parts[name] = { state: 'off', reason: String(error?.message ?? error).slice(0, MAX_REASON_LENGTH) };
      report();
    };
    const safely = (work) => {
      try {
        return parts[name].state === 'on' ? work() : undefined;
      } catch (error) {
        turnOff(error);
        return undefined;
      }
    };
    const intercept = (answer) => ctx.on('llm/stream', (options, next) =>
      (options.provider === contract.route && safely(() => answer(options))) || next());
    const extend = (extension) => adapter.extensions.push((options) => safely(() => extension(options)));
    safely(() => {
      const { status, value, reason } = imports[index];
      if (status === 'rejected') throw reason;
      value.apply(ctx, adapter, { safely, turnOff, intercept, extend, summaryFailed, report, obey });
    });
  });
  report();
}

// Notes when each piece of a reply's text reaches DSH, on the system's monotonic clock.
import { writeFileSync } from 'node:fs';

export const inject = ['llm'];

export function apply(ctx) {
  ctx.on('llm/stream', async function* (_options, next) {
    const arrivals = [];
    for await (const chunk of next()) {
      if (chunk.type === 'text-delta') arrivals.push([Number(process.hrtime.bigint()) / 1e9, chunk.text.length]);
      if (chunk.type === 'finish') writeFileSync(new URL('arrivals.json', import.meta.url), JSON.stringify(arrivals));
      yield chunk;
    }
  });
}

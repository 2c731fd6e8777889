// DSH's web_search on the plan. The bridge chooses the model, retries, and cleans the sources.
import { contract } from './contract.js';

export function apply(ctx, adapter, { safely }) {
  // A profile without the web service has no search tool.
  ctx.inject(['web'], (scope) => safely(() => {
    scope.web.registerSearchProvider({
      id: contract.route,
      // Where no provider is named, DSH takes the one that is available. The plan is used only when chosen.
      available: () => safely(() => namedProvider(scope.web)) === contract.route,
      async search({ query, maxResults }, signal) {
        const payload = JSON.stringify({ query, maxResults, model: callersModel(ctx), ...adapter.callerOf() });
        const [{ content, sources, truncated }] = await Array.fromAsync(adapter.bridge.call({ type: 'search' }, signal, payload));
        return { ...(content && { content }), sources, truncated };
      },
    });
  }));
}

function namedProvider({ config }) {
  const named = config.searchProvider;
  return (typeof named === 'string' ? named : named?.get()) ?? process.env.DSH_WEB_SEARCH_PROVIDER;
}

function callersModel(ctx) {
  const request = ctx.get('agents')?.currentInitiator?.()?.session?.requestContext?.();
  return request?.provider === contract.route ? request.model : undefined;
}

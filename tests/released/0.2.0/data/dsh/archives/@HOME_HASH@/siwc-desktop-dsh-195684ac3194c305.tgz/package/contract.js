// What the plugin and the Python package must agree on. Both read the same files.
import { readFileSync } from 'node:fs';

const read = (name) => readFileSync(new URL(name, import.meta.url), 'utf8');

export const contract = JSON.parse(read('./contract.json'));
export const checkpointInstruction = read('./checkpoint.txt');

// Events between the provider's row and the bundle's backend, which DSH loads apart.
/** Asks, with a session's ID, for the limits of the backend that is summarising it. */
export const BUNDLE_LIMITS = 'siwc/bundle-limits';
/** Gives a session, and why its automatic compaction failed. */
export const COMPACTION_FAILED = 'siwc/compaction-failed';

// What the plugin and the Python package must agree on. Both read the same files.
import { readFileSync } from 'node:fs';

const read = (name) => readFileSync(new URL(name, import.meta.url), 'utf8');

export const contract = JSON.parse(read('./contract.json'));
export const checkpointInstruction = read('./checkpoint.txt');

/** The bundle's backend is loaded apart. This event asks it, with a session's ID, for its limits. */
export const BUNDLE_LIMITS = 'siwc/bundle-limits';

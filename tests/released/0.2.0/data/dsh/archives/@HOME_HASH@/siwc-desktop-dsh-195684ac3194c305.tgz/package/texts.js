// The plugin's own errors, in the app's language. The bridge leaves the app's catalog in the data folder.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { contract } from './contract.js';

let dataFolder;

export function useTextsOf(folder) {
  dataFolder = folder;
}

/** Translates one literal, then fills in its `{fields}`. It reads the file each time, so it is for errors only. */
export function tr(text, fields = {}) {
  return translation(text).replace(/\{(\w+)\}/g, (whole, name) => fields[name] ?? whole);
}

/** Chinese has no space after a sentence, as its full stop is already wide. */
export function sentences(...parts) {
  return parts.reduce((text, part) => `${text}${text.endsWith('。') ? '' : ' '}${part}`);
}

function translation(text) {
  try {
    const { version, texts } = JSON.parse(readFileSync(join(dataFolder, contract.textsFile), 'utf8'));
    return version === 1 && typeof texts[text] === 'string' ? texts[text] : text;
  } catch {
    // There is no file for English.
    return text;
  }
}

// The plugin's own words, in the language of DSH's page, or else in the app's.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { contract } from './contract.js';

/** By language: `{codes, texts}`. It is generated from the app's table of codes and its catalog. */
const LANGUAGES = JSON.parse(readFileSync(new URL('./texts.json', import.meta.url), 'utf8'));

let dataFolder;
let pageLanguage;

export function useTextsOf(folder) {
  dataFolder = folder;
}

export function usePageLanguage(language) {
  pageLanguage = language;
}

/** Translates one literal, then fills in its `{fields}`. It may read a file, so it is for errors only. */
export const tr = (text, fields) => filled(words().texts[text] ?? text, fields);

/** A code's `[message, next step]`. */
export const wordsOf = (code, fields) => words().codes[code].map((text) => filled(text, fields));

/** Chinese has no space after a sentence, as its full stop is already wide. */
export function sentences(...parts) {
  return parts.filter(Boolean).reduce((text, part) => `${text}${text.endsWith('。') ? '' : ' '}${part}`);
}

// `[with {field}|without]` is for a field that may be missing.
function filled(text, fields = {}) {
  return text
    .replace(/\[([^\]|]*\{(\w+)[^\]|]*)\|?([^\]]*)\]/g, (_, given, name, missing) => (name in fields ? given : missing))
    .replace(/\{(\w+)\}/g, (whole, name) => fields[name] ?? whole);
}

function words() {
  const language = String(pageLanguage ?? appLanguage()).slice(0, 2);
  return LANGUAGES[Object.hasOwn(LANGUAGES, language) ? language : 'en'];
}

function appLanguage() {
  try {
    return JSON.parse(readFileSync(join(dataFolder, contract.languageFile), 'utf8')).language;
  } catch {
    // No bridge has run yet.
    return 'en';
  }
}

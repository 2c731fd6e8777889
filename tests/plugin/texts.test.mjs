import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { contract } from './plugin/contract.js';
import { failed } from './plugin/host.js';
import { usePageLanguage, useTextsOf } from './plugin/texts.js';

test("the page's language comes first, then the app's, then English", () => {
  const isChinese = () => failed('BRIDGE_MISSING').message.includes('。请在 SIWC Desktop 的“Harness”页面');
  useTextsOf('.');
  assert.equal(isChinese(), false);
  writeFileSync(contract.languageFile, '{"version": 1, "language": "zh_CN"}');
  assert.equal(isChinese(), true);
  for (const [language, expected] of [['zh', true], ['fr', false], ['en', false]]) {
    usePageLanguage(language);
    assert.equal(isChinese(), expected);
  }
});

test('a detail is optional, and stays text', () => {
  usePageLanguage('en');
  assert.match(failed('SIWC_SUMMARY_TIMEOUT').message, /: The summary took too long\. Run \/compact/);
  assert.match(failed('SIWC_SUMMARY_TIMEOUT', { limit: '[{a}|b] $&' }).message, /took over \[\{a\}\|b\] \$& ms/);
});

// The project has no node_modules. These packages are beside ESLint, where scripts/prepare.py installs it.
const js = require.main.require("@eslint/js");
const globals = require.main.require("globals");

module.exports = [
  { ignores: ["**/.*/", "build/", "dist/", "tests/released/[0-9]*/"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.nodeBuiltin } },
  { files: ["resources/dsh-plugin/client.js"], languageOptions: { sourceType: "script", globals: globals.browser } },
];

"use strict";

const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  js.configs.recommended,
  {
    languageOptions: { ecmaVersion: 2022, sourceType: "script" },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
  { files: ["src/**"], languageOptions: { globals: globals.browser } },
  {
    ignores: ["src/**"],
    languageOptions: { sourceType: "commonjs", globals: globals.node },
  },
];

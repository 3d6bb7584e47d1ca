// The lint of all JavaScript. tsconfig.json checks the types of its source.
import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build*/", "**/build/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ["error", "smart"],
      "no-var": "error",
      "prefer-const": "error",
      "no-unused-vars": ["error", { argsIgnorePattern: "^_" }],
    },
  },
  { ignores: ["dashboards/page/"], languageOptions: { globals: globals.node } },
  // Functions that a test hands to the browser run there.
  { files: ["dashboards/page/**", "tests/web/**"], languageOptions: { globals: globals.browser } },
  {
    files: ["dashboards/page/**"],
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "An agent chooses the text on this page: add it as text nodes.",
        })),
      ],
    },
  },
];

# The checks of JavaScript, whose tools come from npm. A plain `make` needs none of this.
NODE_TOOLS := node_modules/.package-lock.json

.PHONY: lint-js
lint-checks: lint-js

$(NODE_TOOLS): package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null && touch $@

lint-js: $(NODE_TOOLS)
	node_modules/.bin/eslint --max-warnings 0 .
	for project in tsconfig.json $(wildcard dashboards/page/tsconfig.json); do \
		node_modules/.bin/tsc --project $$project || exit; done

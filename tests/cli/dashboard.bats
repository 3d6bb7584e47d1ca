#!/usr/bin/env bats
# The alert rules, which need no daemon.

@test "the alert rules are well formed, and fire when they should and only then" {
	promtool check rules "$BATS_TEST_DIRNAME/../../dashboards/alerts.yml"
	promtool test rules "$BATS_TEST_DIRNAME/../web/alerts.yml"
}

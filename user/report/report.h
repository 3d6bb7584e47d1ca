/* One self-contained HTML page on what sandboxes were allowed, what they did, and how each kill came about.
 */
#pragma once

#include "audit/verify.h"

enum language {
	LANGUAGE_EN,
	LANGUAGE_PT_BR
};

struct report_request {
	const char *dir;
	struct audit_filter filter; /* its verdicts are ignored */
	struct verify_options trust;
	enum language language;
};

/* en or pt-BR. */
bool language_parse(const char *tag, enum language *ret_language);

/* Adds the page to `out`. A record that does not verify still gets one, which says so, as `*ret_whole` does.
 */
int report_make(const struct report_request *request, struct error *err, struct buffer *out, bool *ret_whole);

/* The report's tables: sandboxes, their policies, and what they did. */
#pragma once

#include "report/findings.h"
#include "report/page.h"

void sandboxes_write(struct page *page, const struct findings *findings);
void controls_write(struct page *page, const struct findings *findings);

/* One tally, under its heading. */
void tally_write(struct page *page, const struct findings *findings, enum tally_kind kind);

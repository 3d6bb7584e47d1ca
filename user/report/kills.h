/* The report's account of each kill: a timeline and, for an incident, the draft of its record. */
#pragma once

#include "report/findings.h"
#include "report/page.h"

void kills_write(struct page *page, const struct findings *findings);

/* An event's target, with its new name or its host name. */
void target_write(struct page *page, const struct record *record);

/* What an `action` or a `policy` record says was done, and by whom. */
void action_write(struct page *page, const struct record *record);

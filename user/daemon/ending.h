/* How a sandbox ends: the latch, the kill, the wait for an empty cgroup, and the last record. */
#pragma once

#include "daemon/sandbox.h"

/* Hands the cgroup to the killer and sets the timeout. Call it again when the policy changes. */
int ending_prepare(struct sandbox *sandbox, struct error *err);

/* Ends the sandbox when this process exits. For one being adopted, the process must be the one in its facts.
 */
int ending_follow_launcher(struct sandbox *sandbox, pid_t pid, struct error *err);

/*
 * Kills all that is in it, latching it first for any reason but an exit. The first reason given stands, and
 * the call returns true if it was this one. The sandbox is freed later, from the event loop, once it is
 * empty; one that was attached stays latched until its cgroup is removed or it is detached.
 */
bool sandbox_end(struct sandbox *sandbox, enum reason reason);

/* The members of its `end` record, as a new object. */
cJSON *end_describe(struct sandbox *sandbox);

/* Records its end and frees it at once, killing nothing. */
void sandbox_conclude(struct sandbox *sandbox, enum reason reason);

/* Sees to sandboxes that the kernel has tripped. */
void ending_notice_trips(struct daemon *daemon);

/* Concludes the attached sandboxes whose cgroups have been removed. */
void ending_notice_removals(struct daemon *daemon);

/* Notices removals, and looks again at the sandboxes that were empty. */
void ending_tick(struct daemon *daemon);

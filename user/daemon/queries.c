/* Judges each query that the resolver brings, and puts it on the record. */
#include "base/cleanup.h"
#include "base/text.h"
#include "base/when.h"
#include "daemon/describe.h"
#include "daemon/lookups.h"
#include "daemon/report.h"
#include "sys/file.h"

#include <arpa/nameser.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

/* Well above what the resolver allows itself. */
#define FORWARDED_MAX 256
#define RECENT_NS (2 * NS_PER_S)
#define SETTINGS_BYTES_MAX 16384

/* A query that has been forwarded. Its event waits for the addresses. */
struct query_note {
	LIST_ENTRY(query_note) link;
	uint32_t number;
	struct finding finding;
	bool second; /* the later of a pair for A and AAAA, which is news only if it has addresses */
	bool recorded;
	struct audit_event event;
	struct buffer target;
	struct buffer exe;
};

static void note_free(struct query_note *note)
{
	buffer_free(&note->target);
	buffer_free(&note->exe);
	free(note);
}

/* Adds a file as a process sees it. The process may have planted anything there. */
static void settings_add(struct buffer *out, uint32_t pid, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	char link[64];
	struct stat status;

	snprintf(link, sizeof(link), "/proc/%u/root", pid);
	auto_close int root = open(link, O_PATH | O_DIRECTORY | O_CLOEXEC);
	auto_close int found = root < 0 ? -1 : (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	if (found < 0 || fstat(found, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", found);
	auto_close int fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd >= 0)
		file_read_all(fd, SETTINGS_BYTES_MAX, out);
}

static void host_habits_read(struct buffer *domains, struct buffer *own_names)
{
	auto_buffer struct buffer text = { 0 };
	struct utsname system;

	file_read(AT_FDCWD, "/etc/resolv.conf", SETTINGS_BYTES_MAX, &text);
	search_domains_add(domains, buffer_text(&text));
	uname(&system);

	/* With no search line, clients search the domain of the host's own name. */
	const char *dot = strchrnul(system.nodename, '.');
	if (*dot && !domains->length)
		buffer_add_text(domains, dot + 1);
	buffer_add_format(own_names, "%s %.*s ", system.nodename, (int)(dot - system.nodename),
			  system.nodename);
}

static bool is_recent(const struct recent *recent, uint32_t pid)
{
	return recent->pid == pid && recent->asked_ns && when_steady_ns() - recent->asked_ns < RECENT_NS;
}

/* The settings are read for each name that no rule allows as it stands, so a change holds at once. */
static struct finding finding_make(const struct sandbox *sandbox, const struct inquiry *inquiry, uint32_t pid)
{
	const struct lookups *lookups = sandbox->lookups;
	auto_buffer struct buffer host_domains = { 0 };
	auto_buffer struct buffer domains = { 0 };
	auto_buffer struct buffer own_names = { 0 };
	auto_buffer struct buffer refused = { 0 };
	auto_buffer struct buffer text = { 0 };

	struct finding finding = inquiry_judge(lookups->openings->names, inquiry, NULL);
	if (finding.exists)
		return finding;

	host_habits_read(&host_domains, &own_names);
	buffer_add_text(&domains, buffer_text(&host_domains));
	if (sandbox->attached) {
		settings_add(&text, pid, "/etc/resolv.conf");
		search_domains_add(&domains, buffer_text(&text));
		settings_add(&own_names, pid, "/etc/hostname");
	}
	for (size_t i = 0; i < RECENTS; i++)
		if (is_recent(&lookups->recents[i], pid) && lookups->recents[i].refused)
			buffer_add_format(&refused, " %s", lookups->recents[i].name);

	struct habits habits = { buffer_text(&host_domains), buffer_text(&domains), buffer_text(&own_names),
				 buffer_text(&refused) };
	return inquiry_judge(lookups->openings->names, inquiry, &habits);
}

/* One look-up asks for both A and AAAA. True for the second of such a pair, if both fare alike. */
static bool pair_complete(struct lookups *lookups, const struct inquiry *inquiry, uint32_t pid, bool refused)
{
	for (size_t i = 0; i < RECENTS; i++) {
		struct recent *recent = &lookups->recents[i];

		if (is_recent(recent, pid) && !recent->paired && recent->type != inquiry->type &&
		    recent->refused == refused && strcmp(recent->name, inquiry->name) == 0)
			return recent->paired = true;
	}

	struct recent *recent = &lookups->recents[lookups->next_recent++ % RECENTS];
	*recent = (struct recent){ when_steady_ns(), pid, inquiry->type, refused };
	snprintf(recent->name, sizeof(recent->name), "%s", inquiry->name);
	return false;
}

static void reply_fill(cJSON *reply, ns_rcode code, int count)
{
	json_set_text(reply, "op", "reply");
	json_set_number(reply, "code", code);
	json_set_number(reply, "count", count);
}

/* Returns true if the query may be forwarded, and else says what to answer. */
static bool note_judge(struct sandbox *sandbox, const cJSON *request, struct query_note *note, ns_rcode *code)
{
	struct inquiry inquiry = { json_get_text(request, "name", ""), json_get_number(request, "type", 0),
				   __atomic_load_n(&sandbox->slot->labels, __ATOMIC_ACQUIRE) };
	const struct finding *finding = &note->finding;

	text_add_encoded(&note->target, inquiry.name, strnlen(inquiry.name, NS_MAXDNAME));
	note->event = (struct audit_event){ when_now_ns(), "resolve", buffer_text(&note->target) };
	report_asker(sandbox, json_get_number(request, "port", 0), &note->event, &note->exe);
	note->finding = finding_make(sandbox, &inquiry, note->event.pid);

	bool refused = finding->decision.outcome != OUTCOME_ALLOW;
	note->second =
		finding->forwardable && pair_complete(sandbox->lookups, &inquiry, note->event.pid, refused);
	if (finding->forwardable && (!refused || sandbox->regime.table->header.mode == MODE_AUDIT))
		return true;
	if (!note->second)
		report_decision(sandbox, finding->decision, &note->event);
	/* In audit mode the name may well exist. */
	*code = finding->exists ||
				(sandbox->regime.table->header.mode == MODE_AUDIT && inquiry.type != ns_t_ptr)
			? ns_r_noerror
			: ns_r_nxdomain;
	return false;
}

void query_judge(struct sandbox *sandbox, const cJSON *request, cJSON *reply)
{
	struct lookups *lookups = sandbox->lookups;
	bool able = !sandbox_is_latched(sandbox) && lookups->forwarded_count < FORWARDED_MAX;
	struct query_note *note = able ? calloc(1, sizeof(*note)) : NULL;
	ns_rcode code = ns_r_servfail;

	if (note && note_judge(sandbox, request, note, &code)) {
		note->number = json_get_number(request, "query", 0);
		LIST_INSERT_HEAD(&lookups->forwarded, note, link);
		lookups->forwarded_count++;
		json_set_text(reply, "op", "forward");
		return;
	}
	if (note)
		note_free(note);
	reply_fill(reply, code, 0);
}

/* The name has left, so it is recorded even if the sandbox has been killed since. Takes `addresses`. */
static void note_record(struct sandbox *sandbox, struct query_note *note, cJSON *addresses)
{
	struct decision decision = note->finding.decision;
	bool allowed = decision.outcome == OUTCOME_ALLOW;
	auto_wording struct wording wording = { 0 };
	auto_json cJSON *extra = cJSON_CreateObject();
	struct audit_event event = note->event;
	bool known = note->recorded || (note->second && !cJSON_GetArraySize(addresses));

	note->recorded = true;
	if (!cJSON_AddItemToObject(extra, "addresses", addresses))
		cJSON_Delete(addresses);
	if (known || (allowed && sandbox->regime.table->header.audit == AUDIT_DENIALS))
		return;
	event.extra = extra;
	event.quiet = decision.outcome == OUTCOME_QUIET;
	verdict_describe(sandbox->regime.rulebook, decision.rule, allowed ? VERDICT_ALLOW : VERDICT_AUDIT,
			 &wording, &event);
	report_event(sandbox, NULL, &event);
	audit_log_flush(sandbox->daemon->log);
}

static void note_forget(struct lookups *lookups, struct query_note *note)
{
	LIST_REMOVE(note, link);
	lookups->forwarded_count--;
	note_free(note);
}

/* The name is the daemon's own copy, and its ports come from the policy that is in force now. */
void query_open(struct sandbox *sandbox, const cJSON *request, cJSON *reply)
{
	struct query_note *note;

	LIST_FOREACH (note, &sandbox->lookups->forwarded, link)
		if (note->number == json_get_number(request, "query", 0))
			break;
	if (!note) {
		reply_fill(reply, ns_r_servfail, 0);
		return;
	}

	cJSON *opened = cJSON_CreateArray();
	int count = answers_open(sandbox, note->finding.name, json_get(request, "addresses"), opened);
	if (count < 0)
		complain("%s: cannot open the addresses of %s: %s", sandbox->name, note->finding.name,
			 strerror(-count));
	note_record(sandbox, note, opened);
	note_forget(sandbox->lookups, note);
	reply_fill(reply, count < 0 ? ns_r_servfail : ns_r_noerror, count < 0 ? 0 : count);
}

void queries_record(struct sandbox *sandbox, bool forget)
{
	for (struct query_note *note = LIST_FIRST(&sandbox->lookups->forwarded), *next; note; note = next) {
		next = LIST_NEXT(note, link);
		note_record(sandbox, note, NULL);
		if (forget)
			note_forget(sandbox->lookups, note);
	}
}

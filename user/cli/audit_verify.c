/* cordon audit verify */
#include "cli/audit_verify.h"

#include "audit/verify.h"
#include "base/layout.h"
#include "base/when.h"
#include "cli/selection.h"
#include "cli/verb.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
	OPTION_JSON = 'j',
	OPTION_DIR = 0x100
};

struct verify_request {
	const char *dir;
	struct verify_options options;
	bool json;
};

static const struct argp_option options[] = {
	{ "dir", OPTION_DIR, "DIR", 0, "The record, or a copy of it (default " AUDIT_DIR ")" },
	{ "json", OPTION_JSON, NULL, 0, "Print the result as JSON" },
	{ 0 },
};

static error_t option_parse(int key, char *value, struct argp_state *state)
{
	struct verify_request *request = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &request->options;
	else if (key == OPTION_DIR)
		request->dir = value;
	else if (key == OPTION_JSON)
		request->json = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static void fault_print(const struct fault *fault)
{
	static const char *const phrases[FAULT_KINDS] = {
		[FAULT_CHANGED] = "changed",
		[FAULT_REMOVED] = "removed",
		[FAULT_REORDERED] = "reordered",
		[FAULT_INSERTED] = "a line that does not belong was inserted before it",
		[FAULT_CUT_OFF] = "cut off the end",
		[FAULT_REWRITTEN] =
			"rewritten in whole or in part, with new hashes that a signed checkpoint contradicts",
		[FAULT_WRONG_KEY] = "signed by another key",
		[FAULT_NO_ANCHOR] =
			"more may have followed it, since the anchor is missing, damaged or of another key",
	};

	if (fault->first == fault->last)
		printf("  record %" PRIu64, fault->first);
	else
		printf("  records %" PRIu64 " to %" PRIu64, fault->first, fault->last);
	printf(": %s", phrases[fault->kind]);
	if (fault->line)
		printf(" (%s, line %" PRIu64 ")", fault->file, fault->line);
	putchar('\n');
}

static void proof_add(struct buffer *out, const struct verification *result,
		      const struct verify_options *given)
{
	buffer_add_format(out, "Signed:    up to record %" PRIu64 " of %" PRIu64 "\n", result->signed_seq,
			  result->last.seq);
	if (result->has_key) {
		buffer_add_text(out, "Key:       ");
		digest_add(out, &result->key);
		buffer_add_text(out, given->key_count ? "\n"
						      : "\n           (the record's own word: give --key to "
							"hold it to a key that you trust)\n");
	}
	if (given->checkpoints)
		buffer_add_format(out, "Off-host:  checkpoints agree up to record %" PRIu64 "\n",
				  result->witnessed_seq);
}

static void result_print(const struct verification *result, const struct verify_options *given)
{
	auto_buffer struct buffer out = { 0 };

	puts(result->fault_count ? "The record is NOT whole." : "The record is whole.");
	for (uint64_t i = 0; i < MIN(result->fault_count, VERIFY_MAX_FAULTS); i++)
		fault_print(&result->faults[i]);
	if (result->fault_count > VERIFY_MAX_FAULTS)
		printf("  and %" PRIu64 " more\n", result->fault_count - VERIFY_MAX_FAULTS);

	buffer_add_format(&out, "Records:   %" PRIu64, result->records);
	if (result->records) {
		buffer_add_text(&out, ", from ");
		when_add(&out, result->first_ns);
		buffer_add_text(&out, " to ");
		when_add(&out, result->last_ns);
	}
	buffer_add_byte(&out, '\n');
	proof_add(&out, result, given);
	if (result->pruned)
		buffer_add_format(&out, "Pruned:    %" PRIu64 ", by retention, under signature\n",
				  result->pruned);
	if (result->gaps)
		buffer_add_format(&out,
				  "Gaps:      %" PRIu64
				  ", stated by the daemon; records that the disk refused: %" PRIu64 "\n",
				  result->gaps, result->unwritten);
	if (result->torn)
		buffer_add_text(&out,
				"Last line: incomplete, as while it is being written or after a crash\n");
	fputs(buffer_text(&out), stdout);
}

static void faults_add_json(struct buffer *out, const struct verification *result)
{
	member_add_number(out, "fault_count", result->fault_count);
	buffer_add_text(out, ",\"faults\":[");
	for (uint64_t i = 0; i < MIN(result->fault_count, VERIFY_MAX_FAULTS); i++) {
		const struct fault *fault = &result->faults[i];

		buffer_add_format(out, "%s{\"kind\":\"%s\"", i ? "," : "", fault_kind_name(fault->kind));
		member_add_number(out, "first", fault->first);
		member_add_number(out, "last", fault->last);
		member_add_text(out, "file", fault->file);
		if (fault->line)
			member_add_number(out, "line", fault->line);
		buffer_add_byte(out, '}');
	}
	buffer_add_byte(out, ']');
}

static void result_print_json(const struct verification *result, const struct verify_options *given)
{
	auto_buffer struct buffer out = { 0 };

	buffer_add_format(&out, "{\"ok\":%s,\"key_given\":%s,\"torn\":%s",
			  result->fault_count ? "false" : "true", given->key_count ? "true" : "false",
			  result->torn ? "true" : "false");
	if (result->has_key)
		member_add_digest(&out, "key", &result->key);
	member_add_number(&out, "records", result->records);
	if (result->records) {
		member_add_time(&out, "first_time", result->first_ns);
		member_add_time(&out, "last_time", result->last_ns);
	}
	member_add_number(&out, "last_seq", result->last.seq);
	member_add_digest(&out, "last_hash", &result->last.hash);
	member_add_number(&out, "checkpoints", result->checkpoints);
	member_add_number(&out, "signed_seq", result->signed_seq);
	member_add_number(&out, "witnessed_seq", result->witnessed_seq);
	member_add_number(&out, "pruned", result->pruned);
	member_add_number(&out, "gaps", result->gaps);
	member_add_number(&out, "unwritten", result->unwritten);
	faults_add_json(&out, result);
	printf("%s}\n", buffer_text(&out));
}

int audit_verify_main(int argc, char **argv)
{
	const struct argp argp = {
		options, option_parse, NULL,
		"Proves the record whole, or names its faults.\vExits 0 if it is whole, and 1 if not.",
		(const struct argp_child[]){ { &trust_argp }, { 0 } }
	};
	struct verify_request request = { .dir = AUDIT_DIR };
	struct verification result;
	struct error err;

	argp_parse(&argp, argc, argv, 0, NULL, &request);
	request.options.progress = progress_begin("Verifying");

	int r = audit_verify(request.dir, &request.options, &err, &result);
	progress_end();
	if (r < 0) {
		complain("%s", err.message);
		return EXIT_NO;
	}
	(request.json ? result_print_json : result_print)(&result, &request.options);
	return result.fault_count ? EXIT_NO : 0;
}

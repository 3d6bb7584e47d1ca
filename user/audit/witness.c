/* Signed statements, from outside the segments, of what the chain's hash was at a record. */
#include "audit/witness.h"

#include "base/cleanup.h"

/* Far more than a checkpoint and a collector's prefix. A longer line is read in pieces, which match nothing.
 */
#define LINE_MAX_BYTES 8192

void witnesses_add(struct witnesses *witnesses, const struct witness *witness)
{
	buffer_add(&witnesses->items, witness, sizeof(*witness));
}

static int witness_compare(const void *left, const void *right)
{
	const struct witness *a = left, *b = right;

	return (a->link.seq > b->link.seq) - (a->link.seq < b->link.seq);
}

static bool checkpoint_read(const char *line, const struct digest *keys, size_t key_count,
			    struct link *ret_link)
{
	const char *start = strstr(line, "{\"seq\":"), *end = start ? strchr(start, '}') : NULL;
	struct record record;
	struct digest key;

	if (!end || !record_parse(start, end + 1 - start, &record) || !record_is(&record, "checkpoint") ||
	    !signature_check(&record, &key) || !digest_is_among(&key, keys, key_count))
		return false;
	ret_link->seq = record.seq - 1;
	return digest_from_span(record_get(&record, "head"), &ret_link->hash);
}

int witnesses_load(struct witnesses *witnesses, const char *path, const struct digest *keys, size_t key_count,
		   struct error *err)
{
	struct buffer *items = &witnesses->items;
	struct witness witness = { .off_host = true };
	size_t before = items->length;
	char line[LINE_MAX_BYTES];

	auto_fclose FILE *file = fopen(path, "re");
	while (file && !feof(file) && !ferror(file))
		if (fgets(line, sizeof(line), file) && checkpoint_read(line, keys, key_count, &witness.link))
			witnesses_add(witnesses, &witness);
	if (!file || ferror(file) || items->failed)
		return error_set(err, errno ? -errno : -EIO, "cannot read %s", path);
	if (items->length == before)
		return error_say(err, -ENOKEY, "%s holds no checkpoint that this record's key signed", path);
	qsort(items->data, items->length / sizeof(witness), sizeof(witness), witness_compare);
	return 0;
}

const struct witness *witnesses_take(struct witnesses *witnesses, uint64_t seq)
{
	const struct witness *items = (const struct witness *)witnesses->items.data;

	if (witnesses->next == witnesses->items.length / sizeof(*items) ||
	    items[witnesses->next].link.seq > seq)
		return NULL;
	return &items[witnesses->next++];
}

/* Numbers distinct byte strings. */
#include "policy/intern.h"

#include <errno.h>
#include <string.h>

void intern_free(struct intern *intern)
{
	buffer_free(&intern->bytes);
	free(intern->entries.items);
	free(intern->slots);
	*intern = (struct intern){ 0 };
}

static uint32_t hash_bytes(const uint8_t *bytes, size_t length)
{
	uint64_t hash = length;
	uint64_t word;

	for (; length >= sizeof(word); bytes += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = hash_mix(hash ^ word);
	}
	while (length--)
		hash = hash * 257 + *bytes++;
	return hash_mix(hash);
}

static uint32_t *slot_find(const struct intern *intern, uint32_t hash, const void *key, size_t length)
{
	for (uint32_t probe = hash;; probe++) {
		uint32_t *slot = &intern->slots[probe & (intern->slot_count - 1)];
		if (!*slot)
			return slot;

		const struct intern_entry *entry = &intern->entries.items[*slot - 1];
		if (entry->hash == hash && entry->length == length &&
		    memcmp(intern->bytes.data + entry->offset, key, length) == 0)
			return slot;
	}
}

static bool slots_grow(struct intern *intern)
{
	uint32_t count = intern->slot_count ? intern->slot_count * 4 : 256;
	uint32_t *slots = calloc(count, sizeof(*slots));
	if (!slots)
		return false;

	for (uint32_t i = 0; i < intern->entries.count; i++) {
		uint32_t probe = intern->entries.items[i].hash;
		while (slots[probe & (count - 1)])
			probe++;
		slots[probe & (count - 1)] = i + 1;
	}
	free(intern->slots);
	intern->slots = slots;
	intern->slot_count = count;
	return true;
}

int intern_find(const struct intern *intern, const void *key, size_t length)
{
	uint32_t found = intern->slots ? *slot_find(intern, hash_bytes(key, length), key, length) : 0;

	return found ? (int)found - 1 : -ENOENT;
}

int intern_add(struct intern *intern, const void *key, size_t length)
{
	if (intern->entries.count >= intern->slot_count / 2 && !slots_grow(intern))
		return -ENOMEM;

	struct intern_entry entry = { intern->bytes.length, length, hash_bytes(key, length) };
	uint32_t *slot = slot_find(intern, entry.hash, key, length);
	if (*slot)
		return (int)*slot - 1;

	size_t padded = (length + 8) & ~(size_t)7;
	char *copy = buffer_reserve(&intern->bytes, padded);
	if (!copy || !array_push(&intern->entries, entry))
		return -ENOMEM;
	memset(copy + padded - 8, 0, 8);
	memcpy(copy, key, length);
	buffer_grow(&intern->bytes, padded);
	*slot = intern->entries.count;
	return (int)*slot - 1;
}

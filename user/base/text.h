/*
 * Keeps bytes that an agent chose as harmless, unambiguous text.
 *
 * One notation serves everywhere: \xNN stands for the byte NN. A backslash that would read as the start of
 * that notation is itself written \x5c, so decoding is exact and ordinary text is unchanged.
 */
#pragma once

#include "base/buffer.h"

#include <endian.h>

/* Passes what no output escapes: printable ASCII but for quotes and backslashes. Eight bytes at a time. */
static inline const char *text_skip_plain(const char *at, const char *end)
{
	const uint64_t ones = 0x0101010101010101;

	for (uint64_t word; end - at >= 8; at += 8) {
		memcpy(&word, at, sizeof(word));
		word = le64toh(word);

		uint64_t marks = word | (word - ones * ' ') | ((word ^ ones * '"') - ones) |
				 ((word ^ ones * '\\') - ones) | (word + ones);
		if (marks & ones * 0x80)
			return at + __builtin_ctzll(marks & ones * 0x80) / 8;
	}
	while (at < end && *at >= ' ' && *at <= '~' && *at != '"' && *at != '\\')
		at++;
	return at;
}

/* The length of the valid UTF-8 character at `text`, or 0. Gives its code point if `ret_point` is set. */
size_t text_character(const char *text, size_t length, uint32_t *ret_point);

/* Adds raw bytes as valid UTF-8: NUL and bytes outside a valid character become \xNN. */
void text_add_encoded(struct buffer *out, const char *bytes, size_t length);

/* Adds the raw bytes that encoded text stands for. */
void text_add_decoded(struct buffer *out, const char *text);

/* Adds encoded text for a terminal or a log line: control and direction characters become \xNN too. */
void text_add_visible(struct buffer *out, const char *text);

/* Adds encoded text as a quoted JSON string in which control and direction characters are \u escapes. */
void text_add_json(struct buffer *out, const char *text);

bool text_starts_with(const char *text, const char *prefix);

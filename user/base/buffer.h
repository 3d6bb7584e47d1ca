/* A growing run of bytes. A failed allocation sticks, so a writer checks `failed` once, at the end. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts zeroed. After any addition, `data` ends in a NUL that `length` leaves out. */
struct buffer {
	char *data;
	size_t length;
	size_t capacity;
	bool failed;
};

#define auto_buffer __attribute__((cleanup(buffer_free)))

void buffer_free(struct buffer *buffer);

/* Makes room for `more` bytes and returns where they go, or NULL. buffer_grow then counts those written. */
char *buffer_reserve(struct buffer *buffer, size_t more);
void buffer_grow(struct buffer *buffer, size_t written);

void buffer_add(struct buffer *buffer, const void *bytes, size_t length);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_byte(struct buffer *buffer, char byte);
void buffer_add_number(struct buffer *buffer, uint64_t number);
PRINTF_LIKE(2) void buffer_add_format(struct buffer *buffer, const char *format, ...);

/* Drops the first `length` bytes. */
void buffer_consume(struct buffer *buffer, size_t length);

/* Empties the buffer and forgets a failure, keeping its memory. */
void buffer_clear(struct buffer *buffer);

/* The contents as a string, which is empty when nothing was added. */
const char *buffer_text(const struct buffer *buffer);

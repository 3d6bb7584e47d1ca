/* A growing run of bytes. */
#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

char *buffer_enlarge(struct buffer *buffer, size_t more)
{
	if (buffer->failed)
		return NULL;

	size_t capacity = buffer->length + more + buffer->length / 2 + 128;
	char *data = more < SIZE_MAX / 4 ? realloc(buffer->data, capacity) : NULL;
	if (!data) {
		buffer->failed = true;
		return NULL;
	}
	buffer->data = data;
	buffer->capacity = capacity;
	data[buffer->length] = '\0';
	return data + buffer->length;
}

void buffer_add_number(struct buffer *buffer, uint64_t number)
{
	char digits[20];
	size_t first = sizeof(digits);

	do {
		digits[--first] = (char)('0' + number % 10);
		number /= 10;
	} while (number);
	buffer_add(buffer, digits + first, sizeof(digits) - first);
}

void buffer_add_format(struct buffer *buffer, const char *format, ...)
{
	char *text;
	va_list args;

	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0) {
		buffer->failed = true;
		return;
	}
	buffer_add(buffer, text, length);
	free(text);
}

void buffer_consume(struct buffer *buffer, size_t length)
{
	if (!length)
		return;
	buffer->length -= length;
	memmove(buffer->data, buffer->data + length, buffer->length + 1);
}

void buffer_clear(struct buffer *buffer)
{
	buffer_consume(buffer, buffer->length);
	buffer->failed = false;
}

const char *buffer_text(const struct buffer *buffer)
{
	return buffer->data ? buffer->data : "";
}

/* A failure's description, written where it happens and printed once by the program. */
#include "base/error.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void describe(struct error *err, const char *cause, const char *format, va_list args)
{
	vsnprintf(err->message, sizeof(err->message), format, args);

	size_t used = strlen(err->message);
	if (cause)
		snprintf(err->message + used, sizeof(err->message) - used, ": %s", cause);
}

int error_set(struct error *err, int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	describe(err, strerror(-code), format, args);
	va_end(args);
	return code;
}

int error_say(struct error *err, int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	describe(err, NULL, format, args);
	va_end(args);
	return code;
}

int error_wrap(struct error *err, int code, const char *format, ...)
{
	struct error cause = *err;
	va_list args;

	va_start(args, format);
	describe(err, cause.message, format, args);
	va_end(args);
	return code;
}

void complain(const char *format, ...)
{
	auto_buffer struct buffer out = { 0 };
	char message[8192];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);

	buffer_add_text(&out, "cordon: ");
	for (char *rest = message; rest;) {
		text_add_visible(&out, strsep(&rest, "\n"));
		buffer_add_byte(&out, '\n');
	}
	fputs(out.failed ? "cordon: out of memory\n" : out.data, stderr);
}

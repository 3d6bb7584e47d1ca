/* A failure's description, written where it happens and printed once by the program. */
#pragma once

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

struct error {
	char message[1024];
};

/* Describes a failed call: the text, then ": " and what `code` (a negative errno) means. Returns `code`. */
PRINTF_LIKE(3) int error_set(struct error *err, int code, const char *format, ...);

/* Describes a failure whose text says it all. Returns `code`. */
PRINTF_LIKE(3) int error_say(struct error *err, int code, const char *format, ...);

/* Puts context and ": " before the description. Returns `code`. */
PRINTF_LIKE(3) int error_wrap(struct error *err, int code, const char *format, ...);

/* Prints "cordon: " and one message on stderr, with all control characters but newlines escaped. */
PRINTF_LIKE(1) void complain(const char *format, ...);

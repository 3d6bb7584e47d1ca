/* Reads and writes cJSON objects with exact keys and checked types. */
#pragma once

#include "base/buffer.h"

#include <cJSON.h>

#define auto_json __attribute__((cleanup(json_cleanup)))

static inline void json_cleanup(cJSON **json)
{
	cJSON_Delete(*json);
}

/* The getters take a NULL object, and give the fallback for a key that is missing or of another type. */
const cJSON *json_get(const cJSON *object, const char *key);
const char *json_get_text(const cJSON *object, const char *key, const char *fallback);
/* A whole number from 0 to 2^53. */
uint64_t json_get_number(const cJSON *object, const char *key, uint64_t fallback);
bool json_get_flag(const cJSON *object, const char *key);

/* A NULL text or item adds nothing. */
void json_set_text(cJSON *object, const char *key, const char *text);
void json_set_number(cJSON *object, const char *key, uint64_t number);
void json_set_copy(cJSON *object, const char *key, const cJSON *item);

/* Makes a string of raw bytes, encoded as base/text.h describes. */
cJSON *json_encoded_new(const char *bytes);

/* Adds `json` on one line, safe to show on a terminal. */
void json_add(struct buffer *out, const cJSON *json);

/* Prints `json` and a newline on stdout. */
void json_print(const cJSON *json);

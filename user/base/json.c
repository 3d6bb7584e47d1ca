/* Reads and writes cJSON objects with exact keys and checked types. */
#include "base/json.h"

#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static bool is_whole(double number)
{
	return number >= 0 && number <= 0x1p53 && number == (double)(uint64_t)number;
}

const cJSON *json_get(const cJSON *object, const char *key)
{
	return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const char *json_get_text(const cJSON *object, const char *key, const char *fallback)
{
	const char *text = cJSON_GetStringValue(json_get(object, key));

	return text ? text : fallback;
}

uint64_t json_get_number(const cJSON *object, const char *key, uint64_t fallback)
{
	const cJSON *item = json_get(object, key);

	return cJSON_IsNumber(item) && is_whole(item->valuedouble) ? (uint64_t)item->valuedouble : fallback;
}

bool json_get_flag(const cJSON *object, const char *key)
{
	return cJSON_IsTrue(json_get(object, key));
}

void json_set_text(cJSON *object, const char *key, const char *text)
{
	if (text)
		cJSON_AddStringToObject(object, key, text);
}

void json_set_number(cJSON *object, const char *key, uint64_t number)
{
	cJSON_AddNumberToObject(object, key, (double)number);
}

void json_set_copy(cJSON *object, const char *key, const cJSON *item)
{
	cJSON *copy = cJSON_Duplicate(item, true);

	if (!cJSON_AddItemToObject(object, key, copy))
		cJSON_Delete(copy);
}

cJSON *json_encoded_new(const char *bytes)
{
	auto_buffer struct buffer text = { 0 };

	text_add_encoded(&text, bytes, strlen(bytes));
	return text.failed ? NULL : cJSON_CreateString(buffer_text(&text));
}

static void add_members(struct buffer *out, const cJSON *json)
{
	bool object = cJSON_IsObject(json);

	buffer_add_byte(out, object ? '{' : '[');
	for (const cJSON *member = json->child; member; member = member->next) {
		if (object) {
			text_add_json(out, member->string);
			buffer_add_byte(out, ':');
		}
		json_add(out, member);
		if (member->next)
			buffer_add_byte(out, ',');
	}
	buffer_add_byte(out, object ? '}' : ']');
}

void json_add(struct buffer *out, const cJSON *json)
{
	if (cJSON_IsObject(json) || cJSON_IsArray(json))
		add_members(out, json);
	else if (cJSON_IsString(json))
		text_add_json(out, json->valuestring);
	else if (cJSON_IsRaw(json))
		buffer_add_text(out, json->valuestring);
	else if (cJSON_IsBool(json))
		buffer_add_text(out, cJSON_IsTrue(json) ? "true" : "false");
	else if (!cJSON_IsNumber(json) || !isfinite(json->valuedouble))
		buffer_add_text(out, "null");
	else if (is_whole(json->valuedouble))
		buffer_add_number(out, (uint64_t)json->valuedouble);
	else
		buffer_add_format(out, "%.15g", json->valuedouble);
}

void json_print(const cJSON *json)
{
	auto_buffer struct buffer out = { 0 };

	json_add(&out, json);
	puts(buffer_text(&out));
}

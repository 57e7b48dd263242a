/*
 * Writes JSON, and places its commas. Each function takes the @key of a member,
 * or NULL for an element of an array and for the whole document.
 */
#pragma once

#include <sprof/base/output.h>

struct json {
	struct output *out;
	bool after_value;
};

void json_open_object(struct json *json, const char *key);
void json_close_object(struct json *json);
void json_open_array(struct json *json, const char *key);
void json_close_array(struct json *json);

void json_string(struct json *json, const char *key, const char *text);
void json_unsigned(struct json *json, const char *key, u64 value);
/* Writes null for a negative @value. */
void json_optional(struct json *json, const char *key, s64 value);
/* Writes @millionths / 1,000,000, exactly. */
void json_millionths(struct json *json, const char *key, u64 millionths);
void json_bool(struct json *json, const char *key, bool value);
/* @text is JSON already. */
void json_literal(struct json *json, const char *key, const char *text);

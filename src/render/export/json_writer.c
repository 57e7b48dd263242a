#include "json_writer.h"

#include <sprof/base/escape.h>

#define MILLION 1000000

static void start_value(struct json *json, const char *key)
{
	if (json->after_value)
		output_char(json->out, ',');
	json->after_value = true;
	if (!key)
		return;
	output_char(json->out, '"');
	output_string(json->out, key);
	output_string(json->out, "\":");
}

void json_literal(struct json *json, const char *key, const char *text)
{
	start_value(json, key);
	output_string(json->out, text);
}

void json_open_object(struct json *json, const char *key)
{
	json_literal(json, key, "{");
	json->after_value = false;
}

void json_close_object(struct json *json)
{
	output_char(json->out, '}');
	json->after_value = true;
}

void json_open_array(struct json *json, const char *key)
{
	json_literal(json, key, "[");
	json->after_value = false;
}

void json_close_array(struct json *json)
{
	output_char(json->out, ']');
	json->after_value = true;
}

void json_string(struct json *json, const char *key, const char *text)
{
	start_value(json, key);
	escape_json(json->out, text);
}

void json_unsigned(struct json *json, const char *key, u64 value)
{
	start_value(json, key);
	output_decimal(json->out, value, 0);
}

void json_optional(struct json *json, const char *key, s64 value)
{
	if (value < 0)
		json_literal(json, key, "null");
	else
		json_unsigned(json, key, (u64)value);
}

void json_millionths(struct json *json, const char *key, u64 millionths)
{
	u64 fraction = millionths % MILLION;

	json_unsigned(json, key, millionths / MILLION);
	if (fraction)
		output_char(json->out, '.');
	for (u64 place = MILLION / 10; fraction; fraction %= place, place /= 10)
		output_char(json->out, (char)('0' + fraction / place));
}

void json_bool(struct json *json, const char *key, bool value)
{
	json_literal(json, key, value ? "true" : "false");
}

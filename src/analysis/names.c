#include <sprof/analysis/names.h>
#include <sprof/base/parse.h>

bool name_is_unknown(const struct profile *profile, const struct profile_object *object)
{
	return strcmp(profile_text(profile, object->name), NAME_UNKNOWN) == 0;
}

bool name_is_address(const struct profile *profile, const struct profile_function *function,
		     u64 *address)
{
	const char *name = profile_text(profile, function->name);

	return function->flags & FUNCTION_UNNAMED && string_starts_with(name, "0x") &&
	       !name[parse_hex(name, address)];
}

void name_write_function(const struct profile *profile, const struct profile_function *function,
			 struct output *out)
{
	u64 address;

	if (name_is_address(profile, function, &address)) {
		output_format(out, "%#llx", address);
		return;
	}
	output_bytes(out, profile_text(profile, function->name),
		     strpool_length(&profile->strings, function->name));
	if (function->flags & FUNCTION_INLINED)
		output_string(out, NAME_INLINED_SUFFIX);
}

const char *name_of_file(const struct profile *profile, const struct profile_frame *frame)
{
	const char *path = profile_text(profile, frame->file);

	return profile->shows_source_paths ? path : basename(path);
}

void name_write_line(const struct profile *profile, const struct profile_frame *frame,
		     struct output *out)
{
	output_string(out, name_of_file(profile, frame));
	output_char(out, ':');
	output_decimal(out, frame->line, 0);
}

void name_write_duration(u64 ns, struct output *out)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double value = (double)ns;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1000;
	output_format(out, "%.*f %s", unit ? (value < 99.95) + (value < 9.995) : 0, value,
		      units[unit]);
}

size_t name_width(const char *text, size_t length)
{
	size_t width = 0;

	for (size_t i = 0; i < length; i++)
		width += ((u8)text[i] & 0xc0) != 0x80;
	return width;
}

size_t name_cut(const char *text, size_t length, size_t width)
{
	for (size_t i = 0; i < length; i++)
		if (((u8)text[i] & 0xc0) != 0x80 && !width--)
			return i;
	return length;
}

#include "locations.h"

#include "rows.h"

#include <sprof/base/limits.h>
#include <sprof/symbol/demangle.h>

#define MOST_FRAMES (LIMIT_INLINE_DEPTH + 1)

/*
 * The part of an address that differs between hosts or runs, and would keep them from sharing rows.
 * Each boot moves the kernel, so its addresses count from their function. A runtime's are made up.
 */
static u64 varying_part(const struct profile *profile, location_id id)
{
	const struct profile_location *location = &profile->locations.data[id];
	const struct profile_object *object = &profile->objects.data[location->object];
	const struct profile_function *function =
		&profile->functions.data[profile_location_function(profile, id)];

	if (object->runtime)
		return location->offset;
	return object->kind == CODE_KERNEL && !(function->flags & FUNCTION_UNNAMED) ?
		       function->start :
		       0;
}

void location_put(byte_vec *row, const struct profile *profile, location_id id)
{
	const struct profile_location *location = &profile->locations.data[id];
	const struct profile_object *object = &profile->objects.data[location->object];
	const struct profile_function *functions = profile->functions.data;
	const u64 shift = varying_part(profile, id);
	u32 count;
	const struct profile_frame *frames = profile_location_frames(profile, id, &count);

	row_put_string(row, profile, object->name);
	row_put_string(row, profile, object->path);
	row_put_string(row, profile, object->build_id);
	row_put_string(row, profile, object->arch);
	bytes_put_u8(row, (u8)object->kind);
	bytes_put_u8(row, (u8)object->runtime);
	bytes_put_u64(row, location->offset - shift);
	bytes_put_u8(row, location->is_return);
	bytes_put_u8(row, location->is_inlined);
	bytes_put_uleb(row, count);
	for (u32 i = 0; i < count; i++)
		row_put_string(row, profile, functions[frames[i].function].name);
	bytes_put_uleb(row, count);
	for (u32 i = 0; i < count; i++)
		bytes_put_u64(row, shift ? 0 : functions[frames[i].function].start);
	bytes_put_uleb(row, count);
	for (u32 i = 0; i < count; i++)
		bytes_put_u64(row, functions[frames[i].function].size);
	bytes_put_uleb(row, count);
	for (u32 i = 0; i < count; i++)
		bytes_put_u32(row, functions[frames[i].function].flags);
	bytes_put_uleb(row, count);
	for (u32 i = 0; i < count; i++)
		row_put_string(row, profile, frames[i].file);
	bytes_put_uleb(row, count);
	for (u32 i = 0; i < count; i++)
		bytes_put_u32(row, frames[i].line);
}

static struct profile_object take_object(struct cursor *row, struct profile *profile)
{
	struct profile_object object = { 0 };

	object.name = row_string(row, profile);
	object.path = row_string(row, profile);
	object.build_id = row_string(row, profile);
	object.arch = row_string(row, profile);
	object.kind = cursor_u8(row);
	object.runtime = cursor_u8(row);
	if (object.kind > CODE_JIT)
		cursor_fail(row);
	/* A later sprof may know more runtimes. Their frames are then plain JIT code. */
	if (object.runtime >= RUNTIME_KINDS)
		object.runtime = 0;
	return object;
}

/* Reads the length of an array, which must be @count. */
static u32 expect_length(struct cursor *row, u32 count)
{
	if (row_length(row, count) != count)
		cursor_fail(row);
	return count;
}

/* Returns the number of frames. */
static u32 take_frames(struct cursor *row, struct profile *profile,
		       struct profile_function *functions, struct profile_frame *frames)
{
	const u32 count = row_length(row, MOST_FRAMES);

	for (u32 i = 0; i < count; i++)
		functions[i] = (struct profile_function){ .name = row_string(row, profile) };
	for (u32 i = 0, end = expect_length(row, count); i < end; i++)
		functions[i].start = cursor_u64(row);
	for (u32 i = 0, end = expect_length(row, count); i < end; i++)
		functions[i].size = cursor_u64(row);
	for (u32 i = 0, end = expect_length(row, count); i < end; i++)
		functions[i].flags = cursor_u32(row);
	for (u32 i = 0, end = expect_length(row, count); i < end; i++)
		frames[i].file = row_string(row, profile);
	for (u32 i = 0, end = expect_length(row, count); i < end; i++)
		frames[i].line = cursor_u32(row);
	return count;
}

static str_id shorten(struct profile *profile, str_id name)
{
	AUTO_FREE char *shortened =
		symbol_display_name(NULL, profile_text(profile, name), false, true);

	return profile_intern(profile, shortened);
}

location_id location_take(struct cursor *row, struct profile *profile,
			  const struct query_names *names)
{
	const struct profile_object object = take_object(row, profile);
	const u64 offset = cursor_u64(row);
	const bool is_return = cursor_u8(row), is_inlined = cursor_u8(row);
	struct profile_function functions[MOST_FRAMES];
	struct profile_frame frames[MOST_FRAMES];
	u32 count = take_frames(row, profile, functions, frames);
	location_id id;

	if (!count)
		cursor_fail(row);
	if (!count || row->failed)
		return NO_ID;
	/* As in the symbolizer, the line that matters is still that of the instruction itself. */
	if (names->no_inline) {
		functions[0] = functions[count - 1];
		count = 1;
	}
	id = profile_add_location(profile, profile_intern_object(profile, &object), offset,
				  is_return);
	profile->locations.data[id].is_inlined = is_inlined;
	for (u32 i = 0; i < count; i++) {
		functions[i].object = profile->locations.data[id].object;
		if (names->short_names && !object.runtime &&
		    !(functions[i].flags & FUNCTION_UNNAMED))
			functions[i].name = shorten(profile, functions[i].name);
		if (!names->lines)
			frames[i] = (struct profile_frame){ 0 };
		frames[i].function = profile_intern_function(profile, &functions[i]);
	}
	profile_set_frames(profile, id, frames, count);
	return profile_share_location(profile, id);
}

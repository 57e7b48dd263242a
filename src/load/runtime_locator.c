#include "runtime_locator.h"

enum role {
	ROLE_KERNEL = 1,
	ROLE_NATIVE,
	ROLE_MACHINERY, /* native code in the file of a runtime */
	ROLE_STUB,
	ROLE_PROGRAM,
	ROLE_INLINED,
};

static void forget_definitions(struct runtime_locator *locator)
{
	strpool_deinit(&locator->encoded);
	u64_map_deinit(&locator->definitions);
	u64_map_deinit(&locator->locations);
}

void runtime_locator_reset(struct runtime_locator *locator)
{
	u64_map_deinit(&locator->locations);
	vec_deinit(&locator->roles);
}

void runtime_locator_deinit(struct runtime_locator *locator)
{
	forget_definitions(locator);
	runtime_locator_reset(locator);
	strpool_deinit(&locator->runtime_files);
}

bool runtime_locator_add_record(struct runtime_locator *locator, const struct record *record)
{
	struct runtime_location location;
	struct cursor encoded;
	u64 address;

	if (!location_record_decode(record, &address, &encoded))
		return false;
	if (!location_decode(encoded, &location))
		return true;
	if (location_generation(address) != locator->generation)
		forget_definitions(locator);
	locator->generation = location_generation(address);
	if (location.flags & LOCATION_RUNTIME_FILE)
		strpool_intern(&locator->runtime_files, location.file);
	else
		u64_map_insert(&locator->definitions, address)->value =
			strpool_intern_n(&locator->encoded, (const char *)encoded.at, encoded.left);
	return true;
}

/* A function's source file stands for its object, which keeps apart those that share a name. */
static object_id intern_object(struct builder *builder, const struct runtime_location *location)
{
	AUTO_FREE char *nameless = string_format("[%s]", runtime_name(location->kind));
	const char *path = location->file[0] ? location->file : nameless;
	const char *slash = strrchr(path, '/');
	struct profile *profile = builder->profile;
	size_t known = profile->objects.len;
	struct profile_object object = {
		.name = profile_intern(profile, slash && slash[1] ? slash + 1 : path),
		.path = profile_intern(profile, path),
		.kind = CODE_JIT,
		.runtime = location->kind,
	};
	object_id id = profile_intern_object(profile, &object);

	if (id == known && !location->file[0])
		vec_push(&builder_source(builder)->unnamed,
			 (struct unnamed_reason){
				 id, profile_intern(profile, "it was gone, or not in memory, when "
							     "its names were read") });
	return id;
}

static u8 *role_slot(struct runtime_locator *locator, location_id location)
{
	if (location >= locator->roles.len)
		vec_resize(&locator->roles, location + 1ULL, 0);
	return &locator->roles.data[location];
}

static location_id add_location(struct runtime_locator *locator, struct builder *builder,
				u64 address, const struct runtime_location *location)
{
	struct profile *profile = builder->profile;
	struct profile_function function = {
		.object = intern_object(builder, location),
		.name = profile_intern(profile, location->name),
		.flags = location->flags & LOCATION_UNNAMED ? FUNCTION_UNNAMED : 0,
	};
	struct profile_frame frame = { profile_intern_function(profile, &function) };
	location_id id = profile_add_location(profile, function.object, address, false);

	if (builder->options->source_lines) {
		frame.file = profile_intern(profile, location->file);
		frame.line = location->line;
	}
	profile->locations.data[id].is_inlined =
		(location->flags & (LOCATION_INLINED | LOCATION_INTERNAL)) == LOCATION_INLINED;
	profile_set_frames(profile, id, &frame, 1);
	id = profile_share_location(profile, id);
	*role_slot(locator, id) = location->flags & LOCATION_INTERNAL ? ROLE_STUB :
				  location->flags & LOCATION_INLINED  ? ROLE_INLINED :
									ROLE_PROGRAM;
	return id;
}

location_id runtime_locator_find(struct runtime_locator *locator, struct builder *builder,
				 u64 address)
{
	const struct u64_map_slot *defined = u64_map_find(&locator->definitions, address);
	const struct u64_map_slot *known;
	struct runtime_location location;
	location_id added;
	str_id id;

	if (!defined)
		return NO_ID;
	id = (str_id)defined->value;
	known = u64_map_find(&locator->locations, id);
	if (known)
		return (location_id)known->value;
	if (!location_decode(cursor_make(strpool_text(&locator->encoded, id),
					 strpool_length(&locator->encoded, id)),
			     &location))
		return NO_ID;
	added = add_location(locator, builder, address, &location);
	u64_map_insert(&locator->locations, id)->value = added;
	return added;
}

static enum role native_role(const struct runtime_locator *locator, const struct profile *profile,
			     location_id location)
{
	const struct profile_object *object =
		&profile->objects.data[profile->locations.data[location].object];
	const char *path = profile_text(profile, object->path);

	if (object->kind == CODE_KERNEL)
		return ROLE_KERNEL;
	return strpool_find_n(&locator->runtime_files, path, strlen(path)) == NO_ID ?
		       ROLE_NATIVE :
		       ROLE_MACHINERY;
}

/*
 * A runtime's own code is hidden from the program's innermost frame up to the call of its outermost.
 * What lies beyond either end stays, so no time goes to a function that did not spend it.
 */
void runtime_locator_hide(struct runtime_locator *locator, const struct builder *builder,
			  u32_vec *stack)
{
	bool hides = !builder->options->runtime_internals, has_leaf = false;
	size_t innermost = SIZE_MAX, outermost = 0, kept = 0;

	for (size_t i = 0; i < stack->len; i++) {
		u8 *role = role_slot(locator, stack->data[i]);

		if (!*role)
			*role = (u8)native_role(locator, builder->profile, stack->data[i]);
		if (*role >= ROLE_STUB) {
			innermost = MIN(innermost, i);
			outermost = i;
		}
	}
	for (size_t i = 0; i < stack->len; i++) {
		enum role role = locator->roles.data[stack->data[i]];

		if ((role == ROLE_INLINED && builder->options->no_inline) ||
		    (hides && role == ROLE_STUB && has_leaf) ||
		    (hides && role == ROLE_MACHINERY && i > innermost && i <= outermost + 1))
			continue;
		has_leaf |= role != ROLE_KERNEL;
		stack->data[kept++] = stack->data[i];
	}
	/* A damaged recording may have nothing but inlined frames. */
	stack->len = MAX(kept, 1);
}

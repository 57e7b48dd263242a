/* Choosing points by name. */
#include "points.h"

#include <sprof/base/output.h>
#include <sprof/base/parse.h>
#include <sprof/symbol/demangle.h>

#include <fnmatch.h>

#define NEAREST_NAMES 5

void points_deinit(struct points *points)
{
	vec_for_each(point, &points->list) {
		free(point->linkage_name);
		free(point->name);
		free(point->kernel_place);
	}
	vec_deinit(&points->list);
	free(points->path);
}

/* Whether @name is @function, or a copy that the compiler made for some callers to call instead. */
static bool is_function_or_clone(const char *name, const char *function)
{
	static const char *const suffixes[] = { ".constprop.", ".isra.", ".lto_priv.", ".llvm.",
						".__uniq." };

	if (!string_starts_with(name, function))
		return false;
	name += strlen(function);
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (string_starts_with(name, suffixes[i]))
			return true;
	return !*name;
}

/* Whether the point is a piece of a function, which its entry calls or jumps to. */
static bool is_piece(const struct point *point)
{
	return strstr(point->linkage_name, ".cold") || strstr(point->linkage_name, ".part.");
}

static bool is_named(const struct point *point, const char *name)
{
	return strcmp(point->linkage_name, name) == 0 ||
	       (is_function_or_clone(point->name ?: point->linkage_name, name) && !is_piece(point));
}

static bool matches_glob(const struct point *point, const char *glob)
{
	return !(point->flags & (POINT_IS_LABEL | POINT_IS_RESOLVER)) &&
	       !(is_piece(point) && symbol_is_mangled(point->linkage_name)) &&
	       (fnmatch(glob, point->name, 0) == 0 || fnmatch(glob, point->linkage_name, 0) == 0);
}

static void demangle_all(struct points *points)
{
	struct demangler demangler = { 0 };

	vec_for_each(point, &points->list)
		if (!point->name)
			point->name =
				symbol_display_name(&demangler, point->linkage_name, true, false);
	demangler_deinit(&demangler, NULL);
}

static int compare_points(const void *left, const void *right)
{
	const struct point *a = *(const struct point *const *)left;
	const struct point *b = *(const struct point *const *)right;

	return strcmp(a->name, b->name) ?: COMPARE(a->offset, b->offset);
}

bool points_match(struct points *points, const char *pattern, point_vec *matches)
{
	bool is_glob;

	demangle_all(points);
	vec_for_each(point, &points->list)
		if (is_named(point, pattern))
			vec_push(matches, point);
	is_glob = !matches->len && strpbrk(pattern, GLOB_CHARACTERS);
	vec_for_each(point, &points->list)
		if (is_glob && matches_glob(point, pattern))
			vec_push(matches, point);
	vec_sort(matches, compare_points);
	return is_glob;
}

struct candidate {
	const char *name;
	size_t distance;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return COMPARE(a->distance, b->distance)		 ?:
		       COMPARE(strlen(a->name), strlen(b->name)) ?:
								   strcmp(a->name, b->name);
}

static const char *unqualified(const char *name)
{
	const char *colon = strrchr(name, ':');

	return colon ? colon + 1 : name;
}

/* A name that holds what was typed is about as near as one with a slip or two in it. */
static size_t distance_between(const char *typed, const char *name)
{
	size_t distance = edit_distance(unqualified(typed), unqualified(name));

	return strcasestr(name, typed) ? MIN(distance, 2) : distance;
}

char *points_nearest(const struct points *points, const char *pattern)
{
	CLEANUP(output_deinit) struct output text = output_to_memory();
	AUTO_VEC VEC(struct candidate) candidates = { 0 };
	/* A list of parameters is no part of a name. */
	AUTO_FREE char *typed = string_copy_n(pattern, strcspn(pattern, "(") ?: strlen(pattern));
	size_t count = 0;

	vec_for_each(point, &points->list)
		if (!(point->flags & POINT_IS_LABEL))
			vec_push(&candidates,
				 (struct candidate){ point->name,
						     distance_between(typed, point->name) });
	vec_sort(&candidates, compare_candidates);
	for (size_t i = 0; i < candidates.len && count < NEAREST_NAMES; i++) {
		const struct candidate *candidate = &candidates.data[i];

		if (i && candidate->distance > strlen(typed) / 2)
			break;
		if (!i || strcmp(candidate->name, candidate[-1].name) != 0)
			output_format(&text, "%s%s", count++ ? ", " : "", candidate->name);
	}
	return count ? string_copy(output_text(&text)) : NULL;
}

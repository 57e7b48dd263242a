#include <sprof/base/parse.h>

#include <ctype.h>
#include <errno.h>
#include <strings.h>

/* Bounds the memory that a range such as 0-4000000000 could ask for. */
#define LONGEST_ID_LIST (1U << 22)

struct unit {
	const char *suffix;
	u64 scale;
};

struct error *parse_u64(const char *text, u64 *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	if (!isdigit((u8)*text) || *end)
		return error_new("'%s' is not a whole number", text);
	return errno ? error_new("'%s' is too large", text) : NULL;
}

size_t parse_hex(const char *text, u64 *value)
{
	const char *first = text + (text[0] == '0' && text[1] == 'x' ? 2 : 0), *at = first;
	u64 number = 0;

	for (;; at++) {
		unsigned int digit = (u8)*at - (unsigned int)'0', letter = ((u8)*at | 0x20U) - 'a';

		if (digit > 9 && letter > 5)
			break;
		number = number << 4 | (digit <= 9 ? digit : letter + 10);
	}
	if (at == first || at - first > 16)
		return 0;
	*value = number;
	return (size_t)(at - text);
}

/* Reads digits with an optional fraction, in any locale. Returns what follows, or NULL. */
static const char *read_decimal(const char *text, double *value)
{
	double digits = 0, divisor = 1;
	bool fraction = false, any = false;

	for (; isdigit((u8)*text) || (*text == '.' && !fraction); text++) {
		if (*text == '.') {
			fraction = true;
			continue;
		}
		digits = digits * 10 + (*text - '0');
		divisor *= fraction ? 10 : 1;
		any = true;
	}
	*value = digits / divisor;
	return any && __builtin_isfinite(*value) ? text : NULL;
}

struct error *parse_percent(const char *text, double *percent)
{
	const char *rest = read_decimal(text, percent);

	if (!rest || (*rest && strcmp(rest, "%") != 0))
		return error_new("'%s' is not a percentage such as 0.5 or 10%%", text);
	return NULL;
}

/* @units ends with a NULL suffix. */
static bool read_scaled(const char *text, const struct unit *units, u64 *result)
{
	double value;
	const char *suffix = read_decimal(text, &value);

	for (; suffix && units->suffix; units++) {
		double scaled = value * (double)units->scale + 0.5;

		if (strcasecmp(suffix, units->suffix) == 0 && scaled < 0x1p63) {
			*result = (u64)scaled;
			return true;
		}
	}
	return false;
}

struct error *parse_size(const char *text, u64 *bytes)
{
	static const struct unit units[] = {
		{ "", 1 }, { "B", 1 }, { "K", KIB }, { "M", MIB }, { "G", GIB }, { 0 },
	};

	if (!read_scaled(text, units, bytes))
		return error_new("'%s' is not a size such as 4096, 512K or 100M", text);
	return NULL;
}

struct error *parse_duration(const char *text, u64 unit_ns, u64 *ns)
{
	const struct unit units[] = {
		{ "", unit_ns },
		{ "ns", 1 },
		{ "us", NSEC_PER_USEC },
		{ "ms", NSEC_PER_MSEC },
		{ "s", NSEC_PER_SEC },
		{ "m", 60 * NSEC_PER_SEC },
		{ "h", 3600 * NSEC_PER_SEC },
		{ "d", 86400 * NSEC_PER_SEC },
		{ 0 },
	};

	if (!read_scaled(text, units, ns))
		return error_new("'%s' is not a duration such as 500ms, 10s or 2m", text);
	return NULL;
}

int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const u32 *)a, *(const u32 *)b);
}

static struct error *add_range(char *range, u32 max, u32_vec *ids)
{
	char *last_text = range;
	const char *first_text = strsep(&last_text, "-");
	u64 first, last;

	TRY(parse_u64(first_text, &first));
	TRY(parse_u64(last_text ? last_text : first_text, &last));
	if (last > max)
		return error_new("%llu is above the limit of %u", last, max);
	if (first > last)
		return error_new("the range %llu-%llu runs backwards", first, last);
	if (last - first + ids->len >= LONGEST_ID_LIST)
		return error_new("it has more than %u entries", LONGEST_ID_LIST);
	for (u64 id = first; id <= last; id++)
		vec_push(ids, (u32)id);
	return NULL;
}

struct error *parse_id_list(const char *text, u32 max, u32_vec *ids)
{
	AUTO_FREE char *copy = string_copy(text);
	size_t kept = 0;

	for (char *rest = copy; rest;)
		TRY(error_context(add_range(strsep(&rest, ","), max, ids), "bad list '%s'", text));
	vec_sort(ids, compare_ids);
	for (size_t i = 0; i < ids->len; i++)
		if (!kept || ids->data[i] != ids->data[kept - 1])
			ids->data[kept++] = ids->data[i];
	ids->len = kept;
	return NULL;
}

bool id_list_contains(const u32_vec *ids, u32 id)
{
	return ids->len && bsearch(&id, ids->data, ids->len, sizeof(id), compare_ids);
}

size_t edit_distance(const char *a, const char *b)
{
	size_t a_length = strnlen(a, EDIT_DISTANCE_BYTES),
	       b_length = strnlen(b, EDIT_DISTANCE_BYTES);
	size_t cost[EDIT_DISTANCE_BYTES + 1][EDIT_DISTANCE_BYTES + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			size_t best = i + j;

			if (i && j)
				best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
					   cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

void id_list_add(u32_vec *ids, u32 id)
{
	bool is_in_order = !ids->len || vec_last(ids) < id;

	if (id_list_contains(ids, id))
		return;
	vec_push(ids, id);
	if (!is_in_order)
		vec_sort(ids, compare_ids);
}

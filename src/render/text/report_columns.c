#include <sprof/render/report_columns.h>

static const char *const figure_names[COLUMN_KEY] = {
	[COLUMN_CHILDREN] = "overhead_children",
	[COLUMN_SELF] = "overhead",
	[COLUMN_KERNEL] = "overhead_sys",
	[COLUMN_USER] = "overhead_us",
	[COLUMN_GUEST_KERNEL] = "overhead_guest_sys",
	[COLUMN_GUEST_USER] = "overhead_guest_us",
	[COLUMN_SAMPLES] = "sample",
	[COLUMN_PERIOD] = "period",
};

void column_list_add(struct column_list *columns, struct column_name name)
{
	for (u32 i = 0; i < columns->count; i++)
		if (columns->list[i].kind == name.kind && columns->list[i].key == name.key)
			return;
	columns->list[columns->count++] = name;
}

static struct error *add_word(struct column_list *columns, const char *word)
{
	struct column_name name = { 0 };

	while (name.kind < COLUMN_KEY && strcmp(word, figure_names[name.kind]) != 0)
		name.kind++;
	if (name.kind == COLUMN_KEY)
		TRY(sort_key_parse(word, &name.key));
	column_list_add(columns, name);
	return NULL;
}

struct error *column_list_parse(struct column_list *columns, const char *text)
{
	AUTO_FREE char *copy = string_copy(text + (text[0] == '+'));

	*columns = (struct column_list){ .extends_default = text[0] == '+' };
	for (char *rest = copy; rest;) {
		const char *word = strsep(&rest, ", ");

		if (*word)
			TRY(add_word(columns, word));
	}
	return NULL;
}

void column_list_add_keys(const struct column_list *columns, struct sort_keys *keys)
{
	for (u32 i = 0; i < columns->count; i++)
		if (columns->list[i].kind == COLUMN_KEY)
			sort_keys_add(keys, columns->list[i].key);
}

bool column_list_has_modes(const struct column_list *columns)
{
	for (u32 i = 0; i < columns->count; i++)
		if (column_is_of_mode(columns->list[i].kind))
			return true;
	return false;
}

#include "space.h"

/* The program, its interpreter and the vDSO. The vDSO comes last, but may be turned off. */
#define MAPPINGS_OF_EXEC 3

struct mapping_list {
	VEC(struct mapping) sorted;
	u32 users;
	bool has_anonymous;
};

static void list_release(struct mapping_list **owner)
{
	struct mapping_list *list = TAKE(*owner);

	if (list && !--list->users) {
		vec_deinit(&list->sorted);
		free(list);
	}
}

/* Returns the list of @space for changing it, after copying it if it is shared. */
static struct mapping_list *list_to_change(struct address_space *space, u64 version)
{
	struct mapping_list *list = space->list;

	space->version = version;
	if (list && list->users == 1)
		return list;
	space->list = NEW(struct mapping_list);
	space->list->users = 1;
	if (list) {
		vec_append(&space->list->sorted, list->sorted.data, list->sorted.len);
		space->list->has_anonymous = list->has_anonymous;
		list->users--;
	}
	return space->list;
}

/* The index of the first mapping that ends above @address. */
static size_t list_rank(const struct mapping_list *list, u64 address)
{
	size_t low = 0, high = list->sorted.len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (list->sorted.data[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static const struct mapping *list_find(const struct mapping_list *list, u64 address)
{
	size_t rank = list ? list_rank(list, address) : 0;

	if (!list || rank == list->sorted.len || list->sorted.data[rank].start > address)
		return NULL;
	return &list->sorted.data[rank];
}

/* Clears [@start, @end) and puts @mapping there, unless it is NULL. Returns its index. */
static size_t list_replace(struct mapping_list *list, u64 start, u64 end,
			   const struct mapping *mapping)
{
	size_t first = list_rank(list, start), last = first, count = 0, index, kept;
	struct mapping pieces[3];

	while (last < list->sorted.len && list->sorted.data[last].start < end)
		last++;
	if (first < last && list->sorted.data[first].start < start) {
		pieces[count] = list->sorted.data[first];
		pieces[count++].end = start;
	}
	index = first + count;
	if (mapping)
		pieces[count++] = *mapping;
	if (first < last && list->sorted.data[last - 1].end > end) {
		pieces[count] = list->sorted.data[last - 1];
		pieces[count].file_offset = mapping_offset(&pieces[count], end);
		pieces[count++].start = end;
	}
	kept = list->sorted.len - last;
	vec_reserve(&list->sorted, first + count + kept);
	memmove(list->sorted.data + first + count, list->sorted.data + last,
		kept * sizeof(pieces[0]));
	memcpy(list->sorted.data + first, pieces, count * sizeof(pieces[0]));
	list->sorted.len = first + count + kept;
	return index;
}

void address_space_deinit(struct address_space *space)
{
	list_release(&space->list);
	list_release(&space->before_exec);
}

const struct mapping *address_space_insert(struct address_space *space,
					   const struct mapping *mapping, u64 version)
{
	struct mapping_list *list = list_to_change(space, version);
	size_t index = list_replace(list, mapping->start, mapping->end, mapping);
	enum object_kind kind = mapping->object->key.kind;

	list->has_anonymous |= kind == OBJECT_ANONYMOUS;
	if (space->before_exec &&
	    (kind == OBJECT_VDSO || ++space->mappings_since_exec >= MAPPINGS_OF_EXEC))
		list_release(&space->before_exec);
	return &list->sorted.data[index];
}

void address_space_insert_behind(struct address_space *space, const struct mapping *mapping,
				 u64 version)
{
	struct mapping_list *list = list_to_change(space, version);
	AUTO_VEC VEC(struct mapping) in_front = { 0 };

	for (size_t i = list_rank(list, mapping->start);
	     i < list->sorted.len && list->sorted.data[i].start < mapping->end; i++)
		if (list->sorted.data[i].object->key.kind != mapping->object->key.kind)
			vec_push(&in_front, list->sorted.data[i]);
	list_replace(list, mapping->start, mapping->end, mapping);
	vec_for_each(other, &in_front)
		list_replace(list, other->start, other->end, other);
}

void address_space_remove(struct address_space *space, u64 start, u64 end, u64 version)
{
	list_replace(list_to_change(space, version), start, end, NULL);
}

void address_space_exec(struct address_space *space, u64 version)
{
	if (!space->list)
		return;
	list_release(&space->before_exec);
	space->before_exec = TAKE(space->list);
	space->mappings_since_exec = 0;
	space->version = version;
}

void address_space_fork(struct address_space *child, const struct address_space *parent)
{
	*child = *parent;
	if (child->list)
		child->list->users++;
	if (child->before_exec)
		child->before_exec->users++;
}

bool address_space_has_anonymous(const struct address_space *space)
{
	return space->list && space->list->has_anonymous;
}

void address_space_own_anonymous(struct address_space *space, struct object *object, u64 version)
{
	struct mapping_list *list = list_to_change(space, version);

	vec_for_each(mapping, &list->sorted)
		if (mapping->object->key.kind == OBJECT_ANONYMOUS)
			mapping->object = object;
}

const struct mapping *address_space_find(const struct address_space *space, u64 address)
{
	return list_find(space->list, address) ?: list_find(space->before_exec, address);
}

const struct mapping *address_space_mappings(const struct address_space *space, size_t *count)
{
	*count = space->list ? space->list->sorted.len : 0;
	return space->list ? space->list->sorted.data : NULL;
}

u64 address_space_version(const struct address_space *space)
{
	return space->version;
}

#include "scopes.h"

#include <dwarf.h>

#define LIMIT_RANGES (16 * MIB)

void id_ranges_add_die(id_range_vec *ranges, Dwarf_Die *die, u64 base, u64 id)
{
	const bool is_list = dwarf_hasattr(die, DW_AT_ranges);
	Dwarf_Addr list_base = 0, start, end;

	if (!is_list && !dwarf_hasattr(die, DW_AT_low_pc))
		return;
	for (ptrdiff_t next = 0; ranges->len < LIMIT_RANGES &&
				 (next = dwarf_ranges(die, next, &list_base, &start, &end)) > 0;) {
		/* libdw does not know the skeleton, so it takes a split unit's base to be 0. */
		u64 shift = is_list && !list_base ? base : 0;

		if (range_is_live(start + shift, end + shift))
			vec_push(ranges, (struct id_range){ start + shift, end + shift, 0, id });
	}
}

static int compare_ranges(const void *left, const void *right)
{
	const struct id_range *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

void id_ranges_finish(id_range_vec *ranges)
{
	u64 reach = 0;

	vec_fit(ranges);
	vec_sort(ranges, compare_ranges);
	vec_for_each(range, ranges)
		reach = range->reach = MAX(reach, range->end);
}

const struct id_range *id_ranges_next(const id_range_vec *ranges, u64 address,
				      const struct id_range *previous)
{
	size_t rank = previous ? (size_t)(previous - ranges->data) :
				 vec_rank(ranges, start, address);

	for (; rank && ranges->data[rank - 1].reach > address; rank--)
		if (ranges->data[rank - 1].end > address)
			return &ranges->data[rank - 1];
	return NULL;
}

/* Returns the scope that the children of @die are in. */
static u32 visit(struct scopes *scopes, Dwarf_Die *die, u32 enclosing, u64 base)
{
	const int tag = dwarf_tag(die);
	const size_t ranges_before = scopes->ranges.len;
	const u32 id = (u32)scopes->list.len;
	struct scope scope = { (u32)dwarf_dieoffset(die), NO_ID, id };

	/* What is inlined into discarded code has small addresses, which real code may have too. */
	if (tag != DW_TAG_subprogram && (tag != DW_TAG_inlined_subroutine || enclosing == NO_ID))
		return enclosing;
	id_ranges_add_die(&scopes->ranges, die, base, id);
	if (tag == DW_TAG_subprogram && scopes->ranges.len == ranges_before)
		return NO_ID;
	if (tag != DW_TAG_subprogram)
		scope = (struct scope){ scope.die, enclosing,
					scopes->list.data[enclosing].function };
	vec_push(&scopes->list, scope);
	return id;
}

/* Returns the byte after the unit whose DIE is @unit, or NULL. */
static const u8 *unit_end(Dwarf_Die *unit)
{
	Dwarf_Off position = dwarf_dieoffset(unit), next;
	Dwarf *dwarf = dwarf_cu_getdwarf(unit->cu);
	Dwarf_Die last;

	if (dwarf_nextcu(dwarf, position - dwarf_cuoffset(unit), &next, NULL, NULL, NULL, NULL) ||
	    next <= position || !dwarf_offdie(dwarf, next - 1, &last))
		return NULL;
	return (const u8 *)unit->addr + (next - position);
}

/*
 * DIEs are visited in the order of their bytes. Asking libdw for the sibling of a
 * parent would read its subtree again, as clang and rustc write no DW_AT_sibling.
 */
void scopes_read(struct scopes *scopes, Dwarf_Die *unit, u64 base)
{
	AUTO_VEC u32_vec enclosing = { 0 };
	const u8 *end = unit_end(unit), *at;
	Dwarf_Die next;

	if (!end || dwarf_child(unit, &next))
		return;
	vec_push(&enclosing, NO_ID);
	for (at = next.addr; at && at < end && enclosing.len;) {
		Dwarf_Die die = { .addr = (void *)at, .cu = unit->cu };
		u32 scope;

		if (!*at) {
			enclosing.len--;
			at++;
			continue;
		}
		scope = visit(scopes, &die, vec_last(&enclosing), base);
		/* After the last sibling, libdw leaves the address of the list's terminator. */
		if (dwarf_child(&die, &next) == 0)
			vec_push(&enclosing, scope);
		else if (dwarf_siblingof(&die, &next) < 0)
			break;
		at = (const u8 *)next.addr > at ? next.addr : NULL;
	}
	vec_fit(&scopes->list);
	id_ranges_finish(&scopes->ranges);
}

/*
 * gold leaves a discarded function at its offset in its section, which can be any address. So a
 * function that starts before the symbol is not the symbol's, and the nearest to it is the best.
 */
const struct id_range *scopes_find_function(const struct scopes *scopes, u64 address, u64 start)
{
	const struct id_range *best = NULL;

	id_ranges_for_each(range, &scopes->ranges, address)
		if (scopes->list.data[range->id].caller == NO_ID && range->start >= start &&
		    (!best || range->start < best->start || range->id < best->id))
			best = range;
	return best;
}

u32 scopes_find_inlined(const struct scopes *scopes, u32 function, u64 address)
{
	u32 innermost = function;

	id_ranges_for_each(range, &scopes->ranges, address)
		if (scopes->list.data[range->id].function == function)
			innermost = MAX(innermost, (u32)range->id);
	return innermost;
}

void scopes_deinit(struct scopes *scopes)
{
	vec_deinit(&scopes->list);
	vec_deinit(&scopes->ranges);
}

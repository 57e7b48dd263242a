#include "code.h"

#include "derive.h"
#include "landing.h"
#include "starts.h"
#include "unwind/stubs.h"

#include <sprof/base/clock.h>
#include <sprof/base/hash.h>

/*
 * A large gap is analysed a piece at a time, so that a sample never waits for long. Each piece is
 * read with a margin, for the functions that reach into it. Symbols show where those begin and end,
 * and so allow smaller pieces.
 */
#define PIECE_SIZE (192 * KIB)
#define SYMBOL_BLOCK_SIZE (8 * KIB)
#define PIECE_MARGIN (48 * KIB)
#define READ_AHEAD (32 * KIB)
/* Beyond these, all that was learnt is forgotten. */
#define SPAN_LIMIT (512 * KIB)
#define CALL_LIMIT (64 * KIB)
/* The CPU time that an allowance starts with, and can save up. */
#define ALLOWANCE_BURST_NS (2 * NSEC_PER_SEC)

/* What was found in a piece of a gap. */
struct piece {
	span_vec signal_returns; /* these come first */
	span_vec derived;
};

struct code {
	struct object *object;
	const struct arch *arch;
	u64 entry_point;
	elf_segment_vec sections; /* those that hold code */
	struct decoder *decoder;
	u64 budget; /* what is left of it */
	u64 gap_limit; /* the whole budget: a larger gap is not even begun */
	bool has_exceeded_budget;
	struct code_allowance *allowance; /* may be NULL */

	byte_vec bytes; /* the part of the file that was read last */
	u64 bytes_offset;
	struct u64_map pieces; /* by their first addresses */
	size_t span_count;
	struct u64_map calls; /* an enum call_kind, by offset */
	struct function_starts starts;
	struct landing landing; /* of the function that was asked about last */
	u64 landing_function;
};

struct code *code_create(struct object *object, const struct elf_file *file,
			 const struct arch *arch, u64 entry_point)
{
	struct code *code = NEW(struct code);
	const struct elf_section *section;

	*code = (struct code){ object, arch, entry_point, .budget = UINT64_MAX,
			       .gap_limit = UINT64_MAX };
	for (u32 i = 0; (section = elf_file_section_at(file, i)); i++)
		if ((section->header.sh_flags & SHF_EXECINSTR) &&
		    section->header.sh_type == SHT_PROGBITS)
			vec_push(&code->sections,
				 (struct elf_segment){ section->header.sh_offset,
						       section->header.sh_addr,
						       section->header.sh_size, true });
	if (!code->sections.len)
		vec_append(&code->sections, elf_file_segments(file)->data,
			   elf_file_segments(file)->len);
	return code;
}

static void forget_pieces(struct code *code)
{
	u64_map_for_each(slot, &code->pieces) {
		struct piece *piece = slot->pointer;

		vec_deinit(&piece->signal_returns);
		vec_deinit(&piece->derived);
		free(piece);
	}
	u64_map_deinit(&code->pieces);
	code->span_count = 0;
}

void code_destroy(struct code *code)
{
	if (!code)
		return;
	forget_pieces(code);
	u64_map_deinit(&code->calls);
	function_starts_deinit(&code->starts);
	vec_deinit(&code->sections);
	vec_deinit(&code->bytes);
	decoder_destroy(code->decoder);
	free(code);
}

void code_set_budget(struct code *code, u64 bytes)
{
	code->budget = code->gap_limit = bytes;
}

void code_set_allowance(struct code *code, struct code_allowance *allowance)
{
	code->allowance = allowance;
}

bool code_exceeded_budget(const struct code *code)
{
	return code->has_exceeded_budget;
}

/* The result is empty if the bytes cannot be read, and lasts until the next call. */
static struct cursor read_bytes(struct code *code, u64 offset, size_t size)
{
	if (offset < code->bytes_offset || offset - code->bytes_offset > code->bytes.len ||
	    size > code->bytes.len - (offset - code->bytes_offset)) {
		AUTO(elf_file_close) struct elf_file *file = NULL;
		AUTO(error_destroy) struct error *error = elf_file_open(code->object, &file);
		ssize_t got;

		vec_reserve(&code->bytes, MAX(size, READ_AHEAD));
		got = error ? 0 :
			      pread(elf_file_descriptor(file), code->bytes.data,
				    MAX(size, READ_AHEAD), (off_t)offset);
		code->bytes.len = got < 0 ? 0 : (size_t)got;
		code->bytes_offset = offset;
		if (code->bytes.len < size)
			return cursor_make(NULL, 0);
	}
	return cursor_make(code->bytes.data + (offset - code->bytes_offset), size);
}

static bool has_symbol(void *context, u64 address)
{
	struct code *code = context;

	function_starts_load(&code->starts, code->object);
	return function_start_before(&code->starts, address) == address;
}

/* Completes @stretch with @size bytes. False if there are none, or nothing to decode them with. */
static bool load_stretch(struct code *code, u64 size, struct code_stretch *stretch)
{
	u64 offset;

	if (!elf_address_to_offset(&code->sections, stretch->address, &offset))
		return false;
	code->decoder = code->decoder ?: decoder_create(code->arch);
	stretch->arch = code->arch;
	stretch->decoder = code->decoder;
	stretch->bytes = read_bytes(code, offset, size);
	return stretch->decoder && stretch->bytes.left;
}

/* Analyses @size bytes of @stretch, for the piece that begins at @start. */
static const struct piece *add_piece(struct code *code, u64 start, struct code_stretch *stretch,
				     u64 size)
{
	struct piece *piece = NEW(struct piece);

	if (code->span_count > SPAN_LIMIT)
		forget_pieces(code);
	if (load_stretch(code, size, stretch)) {
		stubs_add_signal_returns(code->arch, stretch->bytes, stretch->address,
					 &piece->signal_returns);
		stretch->signal_returns = piece->signal_returns;
		code_derive(stretch, &piece->derived);
	}
	vec_fit(&piece->derived);
	code->span_count += piece->signal_returns.len + piece->derived.len + 1;
	code->budget -= size;
	u64_map_insert(&code->pieces, start)->pointer = piece;
	return piece;
}

/* Narrows a gap to the section that holds the query's address. False if none does. */
static bool clip_to_section(const struct code *code, struct rule_query *query, u64 *start, u64 *end)
{
	vec_for_each(section, &code->sections) {
		query_limit(query, section->address);
		if (section->executable && query->address >= section->address &&
		    query->address - section->address < section->size) {
			*start = MAX(*start, section->address);
			*end = section->address + MIN(*end - section->address, section->size);
			return true;
		}
	}
	return false;
}

/* Narrows [*@low, *@high) to the functions that begin in the same block as that of @address. */
static void narrow_by_symbols(const struct function_starts *starts, u64 address, u64 *low,
			      u64 *high)
{
	u64 function = MAX(function_start_before(starts, address), *low);
	u64 block = function - function % SYMBOL_BLOCK_SIZE;

	if (block > *low)
		*low = function_start_after(starts, block);
	if (block + SYMBOL_BLOCK_SIZE > block)
		*high = MIN(*high, function_start_after(starts, block + SYMBOL_BLOCK_SIZE));
}

/* Sets @stretch and its @size for the piece that holds the query's address, and returns its start. */
static u64 choose_piece(struct code *code, struct rule_query *query, struct code_stretch *stretch,
			u64 *size)
{
	u64 low = stretch->gap_start, high = stretch->gap_end, start, end;

	if (high - low > PIECE_MARGIN) {
		function_starts_load(&code->starts, code->object);
		stretch->has_all_symbols = code->starts.is_complete;
	}
	if (stretch->has_all_symbols)
		narrow_by_symbols(&code->starts, query->address, &low, &high);
	start = query->address - (query->address - low) % PIECE_SIZE;
	end = start + MIN(high - start, PIECE_SIZE);
	stretch->address = start - MIN(start - low, PIECE_MARGIN);
	*size = end + MIN(high - end, PIECE_MARGIN) - stretch->address;
	query_limit(query, end);
	return start;
}

static bool defer(struct code *code, struct rule_query *query)
{
	code->has_exceeded_budget = true;
	query->rule = (struct unwind_rule){ RULE_COMPLEX };
	return true;
}

/* Returns NULL if the allowance is used up. */
static const struct piece *buy_piece(struct code *code, u64 start, struct code_stretch *stretch,
				     u64 size)
{
	struct code_allowance *allowance = code->allowance;
	const struct piece *piece;
	u64 now, before;

	if (!allowance || !allowance->divisor)
		return add_piece(code, start, stretch, size);
	now = clock_now_ns();
	if (allowance->paid_until > now + ALLOWANCE_BURST_NS * allowance->divisor) {
		allowance->refusals++;
		return NULL;
	}
	before = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	piece = add_piece(code, start, stretch, size);
	allowance->paid_until =
		MAX(allowance->paid_until, now) +
		(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before) * allowance->divisor;
	return piece;
}

bool code_query(struct code *code, u64 gap_start, u64 gap_end, struct rule_query *query)
{
	struct code_stretch stretch = {
		.gap_start = gap_start, gap_end, code->entry_point, has_symbol, code
	};
	const struct u64_map_slot *known;
	const struct piece *piece;
	u64 start, size;

	/* Most gaps are only the padding before a function, and are not worth reading. */
	if ((gap_end - gap_start < FUNCTION_ALIGNMENT && gap_end % FUNCTION_ALIGNMENT == 0) ||
	    !clip_to_section(code, query, &stretch.gap_start, &stretch.gap_end))
		return false;
	query_limit(query, stretch.gap_end);
	if (stretch.gap_end - stretch.gap_start > code->gap_limit)
		return defer(code, query);
	start = choose_piece(code, query, &stretch, &size);
	known = u64_map_find(&code->pieces, start);
	if (!known && size > code->budget)
		return defer(code, query);
	piece = known ? known->pointer : buy_piece(code, start, &stretch, size);
	return piece &&
	       (spans_query(&piece->signal_returns, query) || spans_query(&piece->derived, query));
}

void code_correct_landing(struct code *code, const struct cfi_reader *row, struct rule_query *query)
{
	struct code_stretch stretch = { .address = row->fde_start };

	if (!landing_is_possible(row))
		return;
	if (code->landing_function != row->fde_start) {
		code->landing_function = row->fde_start;
		code->landing = (struct landing){ 0 };
		if (row->fde_end - row->fde_start <= READ_AHEAD &&
		    load_stretch(code, row->fde_end - row->fde_start, &stretch))
			code->landing = landing_find(&stretch);
	}
	landing_correct(&code->landing, query);
}

enum call_kind code_call_before(struct code *code, u64 offset)
{
	const struct u64_map_slot *known = u64_map_find(&code->calls, offset);
	struct cursor bytes;
	enum call_kind kind;

	if (known || code->arch->id == ARCH_ARM)
		return known ? (enum call_kind)known->value : CALL_UNKNOWN;
	bytes = read_bytes(code, offset - sizeof(u64), sizeof(u64));
	if (!bytes.left)
		return CALL_UNKNOWN;
	kind = call_ending(cursor_u64(&bytes), code->arch->id == ARCH_ARM64);
	if (code->calls.count >= CALL_LIMIT)
		u64_map_deinit(&code->calls);
	u64_map_insert(&code->calls, offset)->value = kind;
	return kind;
}

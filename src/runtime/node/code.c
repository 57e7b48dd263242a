/*
 * From an address to the compiled code there. A function does not lead to all its code: not to what
 * was entered in a loop, nor to what has been replaced. So memory is searched backwards for the
 * header of the instructions, which counts only if the Code that it points at points back.
 */
#include "process.h"

#define SEARCH_PAGE 4096ULL
#define CODE_SIZE_LIMIT (4 * MIB)
#define HEADER_ALIGNMENT 16
#define V8_HEADER_CODE 8
#define V8_WRAPPER_SHARED 8
#define V8_KIND_MASK 15
#define V8_WEAK_BIT 2ULL
#define DATA_LIMIT (NODE_TABLE_LIMIT / sizeof(u64))
#define LITERALS_LIMIT 1024U
/* An entry of a table of safepoints takes at most this, and its header no more. */
#define SAFEPOINT_SIZE_LIMIT 20ULL
/* Where the Code is its own header, that is padded to the alignment of instructions. */
#define OWN_HEADER_SIZE (arch_host()->id == ARCH_X86_64 ? 128U : 96U)

/* The Code object at a header, as it is now. */
struct code_head {
	u64 object;
	u64 start;
	u32 size;
	enum node_tier tier;
	u64 data;
};

static u32 header_size(const struct node_version *version)
{
	return version->code_header ? version->header_size : OWN_HEADER_SIZE;
}

static bool read_head(struct node_process *process, u64 header, struct code_head *head)
{
	const struct node_file *file = node_file_of(process);
	const struct node_version *version = file->version;
	struct target_memory *memory = &process->base.memory;
	u64 object = header;
	u32 tier;

	if (node_type(memory, header) != file->header_type)
		return false;
	if (version->code_header) {
		object = node_field(memory, header, V8_HEADER_CODE);
		if (node_type(memory, object) != file->code_type ||
		    node_field(memory, object, version->code_header) != header)
			return false;
	}
	tier = (node_field32(memory, object, version->code_flags) & V8_KIND_MASK) -
	       file->baseline_kind;
	*head = (struct code_head){ object, header - 1 + header_size(version),
				    node_field32(memory, object, version->code_size),
				    (enum node_tier)tier,
				    node_field(memory, object, version->code_data) };
	return true;
}

static bool search_head(struct node_process *process, u64 address, struct code_head *head)
{
	u64 words[SEARCH_PAGE / sizeof(u64)];

	for (u64 page = address & -SEARCH_PAGE; address - page < CODE_SIZE_LIMIT;
	     page -= SEARCH_PAGE) {
		if (!target_read(&process->base.memory, page, words, sizeof(words)))
			return false;
		for (u64 at = MIN(address - page, SEARCH_PAGE) & -(u64)HEADER_ALIGNMENT; at;) {
			const u64 *header;

			at -= HEADER_ALIGNMENT;
			header = &words[at / sizeof(u64)];
			if (node_is_object(header[0]) && node_is_object(header[1]) &&
			    !((header[0] | header[1]) >> 56) &&
			    read_head(process, page + at + 1, head))
				return address - head->start < head->size;
		}
	}
	return false;
}

static u64 element(struct node_process *process, u64 array, u64 index)
{
	return node_field(&process->base.memory, array, V8_ARRAY_ELEMENTS + index * sizeof(u64));
}

static bool read_elements(struct node_process *process, u64 array, u64 limit, u64_vec *to)
{
	struct target_memory *memory = &process->base.memory;
	u64 count = (u32)node_integer(node_field(memory, array, V8_ARRAY_LENGTH));

	count = MIN(count, limit);
	return target_read(memory, array - 1 + V8_ARRAY_ELEMENTS, vec_extend(to, count),
			   count * sizeof(u64));
}

/* Gives the function of the code, or NULL. Baseline code is a function's if that points at it. */
static struct node_function *find_owner(struct node_process *process, const struct code_head *head,
					struct node_function *likely)
{
	struct target_memory *memory = &process->base.memory;
	u64 shared;

	if (head->tier == NODE_BASELINE) {
		shared = likely ? likely->identity.shared : 0;
		return likely && node_field(memory, shared, V8_SHARED_DATA) == head->object &&
				       node_find_function(process, shared) == likely ?
			       likely :
			       NULL;
	}
	shared = element(process, head->data, node_file_of(process)->version->data_shared);
	if (node_type(memory, shared) != node_layout_of(process)->shared_type)
		shared = node_field(memory, shared, V8_WRAPPER_SHARED);
	return node_find_function(process, shared);
}

static u64 find_number(struct node_process *process, const struct code_head *head)
{
	if (head->tier == NODE_BASELINE)
		return 0;
	return element(process, head->data, node_file_of(process)->version->data_number);
}

static bool is_current(struct node_process *process, const struct node_code *code)
{
	u64 header = code->start - header_size(node_file_of(process)->version) + 1;
	const struct node_function *owner;
	struct code_head head;

	if (!read_head(process, header, &head) || head.size != code->size ||
	    head.tier != code->tier || find_number(process, &head) != code->number)
		return false;
	owner = find_owner(process, &head, code->function);
	return owner && owner->identity.id == code->function->identity.id;
}

static void code_destroy(struct node_code *code)
{
	vec_deinit(&code->positions);
	vec_deinit(&code->bytecode);
	vec_deinit(&code->safepoints);
	vec_deinit(&code->inlinings);
	vec_deinit(&code->translations);
	vec_deinit(&code->data);
	vec_deinit(&code->literals);
	free(code);
}
DEFINE_AUTO(struct node_code, code_destroy)

static bool read_baseline(struct node_process *process, struct node_code *code)
{
	u64 bytecode = node_bytecode_of(process, code->function->identity.shared);
	u32 size = code->function->bytecode_size;

	process->size += MIN(size, NODE_TABLE_LIMIT);
	return size > NODE_TABLE_LIMIT ||
	       target_append(&process->base.memory,
			     bytecode - 1 + node_layout_of(process)->bytecode_start, size,
			     &code->bytecode);
}

/* The table follows the instructions. Its true size is not known, and memory may end after it. */
static void read_safepoints(struct node_process *process, struct node_code *code)
{
	struct target_memory *memory = &process->base.memory;
	u64 at = code->start + code->size;
	u64 count = target_u32(memory, at + node_file_of(process)->version->safepoint_count);
	u64 end = at + MIN((count + 1) * SAFEPOINT_SIZE_LIMIT, NODE_TABLE_LIMIT);

	while (at < end && target_append(memory, at, MIN(end - at, SEARCH_PAGE - at % SEARCH_PAGE),
					 &code->safepoints))
		at = (at | (SEARCH_PAGE - 1)) + 1;
	process->size += code->safepoints.len;
}

/* The first literals are the inlined functions, and then the outer one. */
static bool read_optimized(struct node_process *process, const struct code_head *head,
			   struct node_code *code)
{
	const struct node_version *version = node_file_of(process)->version;
	bool translates = code->tier == NODE_MAGLEV && version->translation_operands;
	AUTO_VEC u64_vec literals = { 0 };
	u64 count;

	if (!read_elements(process, head->data,
			   translates ? DATA_LIMIT : version->data_inlinings + 1U, &code->data) ||
	    code->data.len <= version->data_inlinings ||
	    !node_read_bytes(process, code->data.data[version->data_inlinings], &code->inlinings) ||
	    (translates && !node_read_bytes(process, code->data.data[0], &code->translations)))
		return false;
	count = (u64)(u32)node_integer(code->data.data[1]) + translates;
	if (!read_elements(process, code->data.data[version->data_literals],
			   MIN(count, LITERALS_LIMIT), &literals))
		return false;
	vec_for_each(literal, &literals)
		vec_push(&code->literals, node_find_function(process, *literal & ~V8_WEAK_BIT));
	process->size += (code->data.len + literals.len) * sizeof(u64);
	read_safepoints(process, code);
	return true;
}

static struct node_code *read_code(struct node_process *process, const struct code_head *head,
				   struct node_function *likely)
{
	u8 positions = node_file_of(process)->version->code_positions;
	AUTO(code_destroy) struct node_code *code = NEW(struct node_code);

	*code = (struct node_code){ head->start, head->size, head->tier, find_number(process, head),
				    find_owner(process, head, likely) };
	if (!code->function ||
	    !node_read_bytes(process, node_field(&process->base.memory, head->object, positions),
			     &code->positions) ||
	    !(head->tier == NODE_BASELINE ? read_baseline(process, code) :
					    read_optimized(process, head, code)))
		return NULL;
	process->size += sizeof(*code);
	return is_current(process, code) ? TAKE(code) : NULL;
}

/* Puts @code, which may be NULL, in the place of all that overlaps the range. */
static void replace_range(struct node_process *process, u64 start, u32 size, struct node_code *code)
{
	size_t end = vec_rank(&process->code, start, start + size - 1), first = end;
	size_t after = process->code.len - end, added = code != NULL;

	for (; first; first--) {
		struct node_code *old = process->code.data[first - 1].code;

		if (old->start + old->size <= start)
			break;
		code_destroy(old);
	}
	vec_reserve(&process->code, process->code.len + 1);
	memmove(process->code.data + first + added, process->code.data + end,
		after * vec_item_size(&process->code));
	process->code.len = first + added + after;
	if (code)
		process->code.data[first] = (struct node_code_range){ start, code };
}

struct node_code *node_known_code(const struct node_process *process, u64 address)
{
	size_t rank = vec_rank(&process->code, start, address);
	struct node_code *code = rank ? process->code.data[rank - 1].code : NULL;

	return code && address - code->start < code->size ? code : NULL;
}

struct node_code *node_find_code(struct node_process *process, u64 address,
				 struct node_function *likely)
{
	struct node_code *code = node_known_code(process, address);
	struct code_head head;

	if (code && is_current(process, code))
		return code;
	if (process->base.memory.has_vanished)
		return NULL;
	if (code)
		replace_range(process, address, 1, NULL);
	if (!search_head(process, address, &head) || head.tier > NODE_TURBOFAN ||
	    head.size > CODE_SIZE_LIMIT || head.start + head.size < head.start)
		return NULL;
	code = read_code(process, &head, likely);
	if (code)
		replace_range(process, code->start, code->size, code);
	return code;
}

const struct node_function *node_code_literal(const struct node_code *code, s64 index)
{
	return (u64)index < code->literals.len ? code->literals.data[index] : NULL;
}

void node_forget_code(struct node_process *process)
{
	vec_for_each(range, &process->code)
		code_destroy(range->code);
	vec_deinit(&process->code);
}

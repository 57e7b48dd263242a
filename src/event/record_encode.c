/* Encoding records as the kernel lays them out. */
#include <sprof/event/chain.h>

#include "record_bits.h"

#include <sys/mman.h>

#define WORD sizeof(u64)
/* perf keeps a path in a buffer of this size, terminator included. */
#define PATH_ROOM 4096U
#define RARE_EXTRAS                                                                \
	(PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC |        \
	 PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_PHYS_ADDR | \
	 SAMPLE_DATA_PAGE_SIZE | SAMPLE_CODE_PAGE_SIZE)

static size_t begin(byte_vec *to, u32 type, u16 misc)
{
	struct perf_event_header header = { .type = type, .misc = misc };

	vec_append(to, &header, sizeof(header));
	return to->len - sizeof(header);
}

static void set_size(byte_vec *to, size_t start)
{
	u16 size = (u16)(to->len - start);

	memcpy(to->data + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
}

static void pad(byte_vec *to, size_t start)
{
	vec_resize(to, start + ALIGN_UP(to->len - start, WORD), 0);
}

static inline void put_if(byte_vec *to, u64 present, u64 word)
{
	if (present)
		bytes_put_u64(to, word);
}

static void put_name(byte_vec *to, const char *name)
{
	vec_append(to, name, strnlen(name, PATH_ROOM - 1));
	bytes_put_u8(to, 0);
}

static u64 thread_word(s32 pid, s32 tid)
{
	return (u64)(u32)tid << 32 | (u32)pid;
}

static void finish(byte_vec *to, size_t start, const struct perf_event_attr *attr,
		   const struct record_origin *origin)
{
	u64 type = attr->sample_id_all ? attr->sample_type : 0;

	pad(to, start);
	put_if(to, type & PERF_SAMPLE_TID, thread_word(origin->pid, origin->tid));
	put_if(to, type & PERF_SAMPLE_TIME, origin->time);
	put_if(to, type & PERF_SAMPLE_ID, origin->id);
	put_if(to, type & PERF_SAMPLE_STREAM_ID, origin->id);
	put_if(to, type & PERF_SAMPLE_CPU, origin->cpu);
	put_if(to, type & PERF_SAMPLE_IDENTIFIER, origin->id);
	set_size(to, start);
}

static void put_counters(byte_vec *to, u64 format, const struct sample *sample)
{
	u64 times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
	size_t words =
		1 + (size_t)__builtin_popcountll(format & PERF_FORMAT_GROUP ? times : format);

	if (sample->counters.left)
		vec_append(to, sample->counters.at, sample->counters.left);
	else
		vec_resize(to, to->len + words * WORD, 0);
}

static void put_raw(byte_vec *to, const struct sample *sample)
{
	size_t start = to->len;

	bytes_put_u32(to, (u32)(ALIGN_UP(sample->raw_size + sizeof(u32), WORD) - sizeof(u32)));
	vec_append(to, sample->raw, sample->raw_size);
	pad(to, start);
}

/* In the record that the sample came from, the index precedes the entries and counters follow. */
static void put_branches(byte_vec *to, u64 type, const struct sample *sample)
{
	size_t words = BRANCH_ENTRY_WORDS + !!(type & BRANCH_COUNTERS);

	bytes_put_u64(to, sample->branch_count);
	if (type & BRANCH_HW_INDEX)
		bytes_put_u64(to, sample->branch_count ? sample->branches[-1] : ~0ULL);
	vec_append(to, sample->branches, sample->branch_count * words * WORD);
}

/* Writes the registers of @mask. Those that the sample lacks are zero. */
static void put_registers(byte_vec *to, u64 mask, const struct sample *sample)
{
	size_t next = 0;

	bytes_put_u64(to, sample->regs ? sample->regs_abi : PERF_SAMPLE_REGS_ABI_NONE);
	if (!sample->regs || !sample->regs_abi)
		return;
	for (u64 left = mask | sample->regs_mask; left; left &= left - 1) {
		u64 bit = left & -left;
		u64 value = sample->regs_mask & bit ? sample->regs[next++] : 0;

		put_if(to, mask & bit, value);
	}
}

static void put_stack(byte_vec *to, const struct sample *sample)
{
	size_t start = to->len;

	bytes_put_u64(to, ALIGN_UP(sample->stack_size, WORD));
	if (!sample->stack_size)
		return;
	vec_append(to, sample->stack, sample->stack_size);
	pad(to, start);
	bytes_put_u64(to, sample->stack_size);
}

static void put_chain(byte_vec *to, const struct sample *sample, bool is_cut)
{
	static const u64 mark[] = { CHAIN_TRUNCATION_MARK };

	bytes_put_u64(to, sample->chain_length + (is_cut ? ARRAY_SIZE(mark) : 0));
	vec_append(to, sample->chain, sample->chain_length * WORD);
	if (is_cut)
		vec_append(to, (const u8 *)mark, sizeof(mark));
}

static void put_extras(byte_vec *to, const struct perf_event_attr *attr,
		       const struct sample *sample)
{
	const struct sample_registers *registers;
	struct perf_event_attr source = *attr;
	struct sample_extras extras;
	u64 type = attr->sample_type;

	/* The kernel wrote the cgroup among these fields, wherever the file is to have it. */
	if (attr_has_cgroup_as_stream(attr))
		source.sample_type |= PERF_SAMPLE_CGROUP;
	sample_decode_extras(sample, &source, &extras);
	registers = &extras.interrupt_registers;
	put_if(to, type & (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT),
	       extras.weight | (u64)extras.instruction_latency << 32 |
		       (u64)extras.stage_cycles << 48);
	put_if(to, type & PERF_SAMPLE_DATA_SRC, extras.data_source);
	put_if(to, type & PERF_SAMPLE_TRANSACTION, extras.transaction);
	put_if(to, type & PERF_SAMPLE_REGS_INTR, registers->abi);
	vec_append(to, registers->values, (size_t)__builtin_popcountll(registers->mask) * WORD);
	put_if(to, type & PERF_SAMPLE_PHYS_ADDR, extras.physical_address);
	put_if(to, type & PERF_SAMPLE_CGROUP, sample->cgroup);
	put_if(to, type & SAMPLE_DATA_PAGE_SIZE, extras.data_page_size);
	put_if(to, type & SAMPLE_CODE_PAGE_SIZE, extras.code_page_size);
}

static void put_sample(byte_vec *to, const struct perf_event_attr *attr,
		       const struct sample *sample, bool chain_is_cut)
{
	const struct record_origin *origin = &sample->origin;
	u64 type = attr->sample_type;

	put_if(to, type & PERF_SAMPLE_IDENTIFIER, origin->id);
	put_if(to, type & PERF_SAMPLE_IP, sample->ip);
	put_if(to, type & PERF_SAMPLE_TID, thread_word(origin->pid, origin->tid));
	put_if(to, type & PERF_SAMPLE_TIME, origin->time);
	put_if(to, type & PERF_SAMPLE_ADDR, sample->address);
	put_if(to, type & PERF_SAMPLE_ID, origin->id);
	put_if(to, type & PERF_SAMPLE_STREAM_ID,
	       attr_has_cgroup_as_stream(attr) ? sample->cgroup :
	       sample->stream_id	       ?:
						 origin->id);
	put_if(to, type & PERF_SAMPLE_CPU, origin->cpu);
	put_if(to, type & PERF_SAMPLE_PERIOD, sample->period);
	if (type & PERF_SAMPLE_READ)
		put_counters(to, attr->read_format, sample);
	if (type & PERF_SAMPLE_CALLCHAIN)
		put_chain(to, sample, chain_is_cut);
	if (type & PERF_SAMPLE_RAW)
		put_raw(to, sample);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		put_branches(to, attr->branch_sample_type, sample);
	if (type & PERF_SAMPLE_REGS_USER)
		put_registers(to, attr->sample_regs_user, sample);
	if (type & PERF_SAMPLE_STACK_USER)
		put_stack(to, sample);
	if (unlikely(type & RARE_EXTRAS))
		put_extras(to, attr, sample);
	else
		put_if(to, type & PERF_SAMPLE_CGROUP, sample->cgroup);
	put_if(to, type & PERF_SAMPLE_AUX, 0);
}

/* Takes at least @excess bytes off @sample, or all of one field. Returns whether the chain is cut. */
static bool shrink(struct sample *sample, size_t excess, bool chain_is_cut)
{
	if (sample->stack_size) {
		sample->stack_size -= MIN(sample->stack_size, excess);
	} else if (sample->chain_length) {
		sample->chain_length -= MIN(sample->chain_length, excess / WORD + 2);
		return true;
	} else if (sample->raw_size) {
		sample->raw_size -= MIN(sample->raw_size, excess);
	} else {
		sample->counters.left = sample->branch_count = 0;
	}
	return chain_is_cut;
}

void record_encode_sample(byte_vec *to, const struct perf_event_attr *attr,
			  const struct sample *sample)
{
	size_t start = begin(to, PERF_RECORD_SAMPLE, sample->misc), body = to->len;

	put_sample(to, attr, sample, false);
	if (unlikely(to->len - start > RECORD_MAX_SIZE)) {
		struct sample smaller = *sample;
		bool chain_is_cut = false;

		while (to->len - start > RECORD_MAX_SIZE) {
			chain_is_cut =
				shrink(&smaller, to->len - start - RECORD_MAX_SIZE, chain_is_cut);
			to->len = body;
			put_sample(to, attr, &smaller, chain_is_cut);
		}
	}
	set_size(to, start);
}

static void put_file_identity(byte_vec *to, const struct mmap_record *map)
{
	if (map->build_id_size) {
		bytes_put_u32(to, map->build_id_size);
		vec_append(to, map->build_id, sizeof(map->build_id));
		return;
	}
	bytes_put_u32(to, map->major);
	bytes_put_u32(to, map->minor);
	bytes_put_u64(to, map->inode);
	bytes_put_u64(to, map->generation);
}

void record_encode_mmap(byte_vec *to, const struct perf_event_attr *attr,
			const struct record_origin *origin, const struct mmap_record *map)
{
	bool is_plain = map->in_kernel && !map->build_id_size;
	u16 misc = map->in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	size_t start;

	if (map->build_id_size)
		misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	if (!map->in_kernel && !(map->protection & PROT_EXEC))
		misc |= PERF_RECORD_MISC_MMAP_DATA;
	start = begin(to, is_plain ? PERF_RECORD_MMAP : PERF_RECORD_MMAP2, misc);
	bytes_put_u64(to, thread_word(map->pid, map->tid));
	bytes_put_u64(to, map->start);
	bytes_put_u64(to, map->length);
	bytes_put_u64(to, map->file_offset);
	if (!is_plain) {
		put_file_identity(to, map);
		bytes_put_u32(to, map->protection);
		bytes_put_u32(to, map->flags);
	}
	put_name(to, map->path);
	finish(to, start, attr, origin);
}

void record_encode_comm(byte_vec *to, const struct perf_event_attr *attr,
			const struct record_origin *origin, const struct comm_record *comm)
{
	size_t start = begin(to, PERF_RECORD_COMM, comm->is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0);

	bytes_put_u64(to, thread_word(comm->pid, comm->tid));
	put_name(to, comm->comm);
	finish(to, start, attr, origin);
}

void record_encode_task(byte_vec *to, const struct perf_event_attr *attr,
			const struct record_origin *origin, u32 type,
			const struct task_record *task)
{
	size_t start = begin(to, type, task->is_synthesized ? PERF_RECORD_MISC_FORK_EXEC : 0);

	bytes_put_u64(to, thread_word(task->pid, task->parent_pid));
	bytes_put_u64(to, thread_word(task->tid, task->parent_tid));
	bytes_put_u64(to, task->time);
	finish(to, start, attr, origin);
}

void record_encode_lost(byte_vec *to, const struct perf_event_attr *attr,
			const struct record_origin *origin, u32 type,
			const struct lost_record *lost)
{
	size_t start = begin(to, type, 0);

	put_if(to, type == PERF_RECORD_LOST, lost->id);
	bytes_put_u64(to, lost->count);
	finish(to, start, attr, origin);
}

void record_encode_ksymbol(byte_vec *to, const struct perf_event_attr *attr,
			   const struct record_origin *origin, const struct ksymbol_record *symbol)
{
	size_t start = begin(to, PERF_RECORD_KSYMBOL, 0);

	bytes_put_u64(to, symbol->address);
	bytes_put_u32(to, symbol->length);
	bytes_put_u16(to, symbol->type);
	bytes_put_u16(to, symbol->is_removal ? PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER : 0);
	put_name(to, symbol->name);
	finish(to, start, attr, origin);
}

void record_encode_cgroup(byte_vec *to, const struct perf_event_attr *attr,
			  const struct record_origin *origin, const struct cgroup_record *cgroup)
{
	size_t start = begin(to, PERF_RECORD_CGROUP, 0);

	bytes_put_u64(to, cgroup->id);
	put_name(to, cgroup->path);
	finish(to, start, attr, origin);
}

void record_encode_other(byte_vec *to, const struct perf_event_attr *attr,
			 const struct record_origin *origin, u32 type, u16 misc, const void *body,
			 size_t size)
{
	size_t room = RECORD_MAX_SIZE - sizeof(struct perf_event_header) - record_origin_size(attr);
	size_t start = begin(to, type, misc);

	vec_append(to, body, MIN(size, room));
	finish(to, start, attr, origin);
}

bool record_reencode(byte_vec *to, const struct perf_event_attr *attr, const struct record *record,
		     const struct perf_event_attr *old_attr)
{
	struct cursor body = record_body(record);
	struct record_origin origin;

	if (!record_decode_origin(record, old_attr, &origin))
		return false;
	record_encode_other(to, attr, &origin, record->type, record->misc, body.at,
			    body.left - record_origin_size(old_attr));
	return true;
}

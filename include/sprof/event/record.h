/*
 * The records of perf_event rings and perf.data files, decoded and encoded.
 * Decoding copies nothing: its results point into the record.
 */
#pragma once

#include <sprof/base/cursor.h>
#include <sprof/base/error.h>

#include <linux/perf_event.h>

/* Constants that the oldest supported kernel headers lack. */
#define RECORD_CALLCHAIN_DEFERRED 22
#define CONTEXT_USER_DEFERRED ((u64)-640)

/* Types from this one up are made by tools and not by the kernel. */
#define RECORD_FIRST_TOOL_TYPE 64
enum tool_record_type {
	RECORD_ATTR = RECORD_FIRST_TOOL_TYPE,
	RECORD_EVENT_TYPE = 65,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_ID_INDEX = 69,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_FINISHED_INIT = 82,
	RECORD_COMPRESSED2 = 83,
};

/* The largest record that a header can describe, and that keeps the next one aligned. */
#define RECORD_MAX_SIZE 0xfff8U

/* One record. @data starts at its header and may have any alignment. */
struct record {
	u32 type;
	u16 misc;
	const u8 *data;
	size_t size;
};

/* Views the @size bytes at @data, which hold at least a header, as a record. */
static inline struct record record_view(const void *data, size_t size)
{
	struct perf_event_header header;

	memcpy(&header, data, sizeof(header));
	return (struct record){ header.type, header.misc, data, size };
}

/* What follows the header. */
static inline struct cursor record_body(const struct record *record)
{
	struct cursor body = cursor_make(record->data, record->size);

	cursor_bytes(&body, sizeof(struct perf_event_header));
	return body;
}

/* An event as a recording describes it. Whoever makes one owns @name and @ids. */
struct event_description {
	struct perf_event_attr attr;
	char *name;
	u64_vec ids;
	bool counts_cycles; /* known only while recording, as @attr may not tell */
	bool joins_group; /* likewise: it is in the group of the event before it */
};

/*
 * Some readers cannot parse PERF_SAMPLE_CGROUP, so a recording may store the cgroup id in the
 * stream id field. It signals that with this combination of attributes, which perf never writes.
 */
static inline bool attr_has_cgroup_as_stream(const struct perf_event_attr *attr)
{
	return (attr->sample_type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CGROUP)) ==
		       PERF_SAMPLE_STREAM_ID &&
	       attr->cgroup;
}

static inline void attr_move_cgroup_to_stream(struct perf_event_attr *attr)
{
	if (!(attr->sample_type & PERF_SAMPLE_CGROUP))
		return;
	attr->sample_type &= ~(u64)PERF_SAMPLE_CGROUP;
	attr->sample_type |= PERF_SAMPLE_STREAM_ID;
	attr->cgroup = 1;
}

/* Where and when a record was made. A field that it lacks is -1, or 0 for @time and @id. */
struct record_origin {
	u64 time;
	u64 id;
	s32 pid;
	s32 tid;
	u32 cpu;
};

/* Whether one interrupt can have written both records. Either may have the earlier time. */
static inline bool origins_coincide(const struct record_origin *a, const struct record_origin *b)
{
	return a->tid == b->tid &&
	       MAX(a->time, b->time) - MIN(a->time, b->time) < 10 * NSEC_PER_MSEC;
}

/* Bits of a sample's misc field in the event "offcpu-time". */
#define SAMPLE_MISC_RUNNABLE PERF_RECORD_MISC_SWITCH_OUT_PREEMPT

struct sample {
	struct record_origin origin;
	u16 misc;
	u64 ip;
	u64 address;
	u64 period; /* the event's fixed period where the sample has none */
	u64 cgroup;
	u64 stream_id;
	struct cursor counters; /* of PERF_SAMPLE_READ; see sample_counter() */
	const unaligned_u64 *chain; /* see chain.h */
	size_t chain_length;
	const u8 *raw;
	size_t raw_size;
	const unaligned_u64 *branches; /* see sample_extras.h */
	size_t branch_count;
	u64 regs_abi; /* PERF_SAMPLE_REGS_ABI_NONE without user registers */
	u64 regs_mask;
	const unaligned_u64 *regs; /* one for each bit of @regs_mask */
	const u8 *stack; /* the copy of the user stack, from the stack pointer up */
	size_t stack_size; /* the bytes of it that the kernel filled */
	const u8 *extras; /* the fields after the stack copy; see sample_extras.h */
	size_t extras_size;
};

struct mmap_record {
	s32 pid; /* -1 for the kernel and its modules */
	s32 tid;
	u64 start;
	u64 length;
	u64 file_offset;
	u32 major; /* this and the next three are 0 where there is a build id */
	u32 minor;
	u64 inode;
	u64 generation;
	u8 build_id[20];
	u8 build_id_size;
	u32 protection; /* PROT_*; made up from misc for the old MMAP record */
	u32 flags;
	bool in_kernel;
	const char *path;
};

struct comm_record {
	s32 pid;
	s32 tid;
	bool is_exec;
	const char *comm;
};

/* FORK and EXIT. */
struct task_record {
	s32 pid;
	s32 parent_pid;
	s32 tid;
	s32 parent_tid;
	u64 time;
	bool is_synthesized; /* a FORK that stands for a thread that already ran */
};

/* LOST, and LOST_SAMPLES, whose event is that of its origin. */
struct lost_record {
	u64 id; /* 0 in LOST_SAMPLES */
	u64 count;
};

/* THROTTLE and UNTHROTTLE, laid out as in the record. */
struct throttle_record {
	u64 time;
	u64 id;
	u64 stream_id;
};

/* Code that the kernel made or freed at run time, such as a BPF program. */
struct ksymbol_record {
	u64 address;
	u32 length;
	u16 type; /* PERF_RECORD_KSYMBOL_TYPE_* */
	bool is_removal;
	const char *name;
};

struct cgroup_record {
	u64 id;
	const char *path;
};

/* The user frames of the samples whose chains end in CONTEXT_USER_DEFERRED and @cookie. */
struct deferred_record {
	u64 cookie;
	const unaligned_u64 *chain;
	size_t chain_length;
};

/* One member of a group whose leader samples with PERF_SAMPLE_READ. */
struct sample_counter {
	u64 id;
	u64 value;
};

/* Gives counter @index of @sample. Returns false past the last, or if counters have no ids. */
bool sample_counter(const struct sample *sample, const struct perf_event_attr *attr, size_t index,
		    struct sample_counter *counter);

/* "SAMPLE", "MMAP2"; NULL for a type that sprof does not know. */
const char *record_type_name(u32 type);

/*
 * The id of the event that made @record, or 0 if it holds none. All events of
 * a recording keep the id in one place, so @attr may be that of any of them.
 */
u64 record_event_id(const struct record *record, const struct perf_event_attr *attr);
/* The time of a record of any of the kernel's types, or 0. Quicker than decoding the origin. */
u64 record_time(const struct record *record, const struct perf_event_attr *attr);
/* The bytes that the origin takes at the end of a sideband record. */
size_t record_origin_size(const struct perf_event_attr *attr);

/* Each returns false if the record is malformed. */
MUST_CHECK bool record_decode_sample(const struct record *record,
				     const struct perf_event_attr *attr, struct sample *sample);
/* For a record of any of the kernel's types. */
MUST_CHECK bool record_decode_origin(const struct record *record,
				     const struct perf_event_attr *attr,
				     struct record_origin *origin);
MUST_CHECK bool record_decode_mmap(const struct record *record, struct mmap_record *map);
MUST_CHECK bool record_decode_comm(const struct record *record, struct comm_record *comm);
MUST_CHECK bool record_decode_task(const struct record *record, struct task_record *task);
MUST_CHECK bool record_decode_lost(const struct record *record, struct lost_record *lost);
MUST_CHECK bool record_decode_cgroup(const struct record *record, struct cgroup_record *cgroup);
MUST_CHECK bool record_decode_deferred(const struct record *record,
				       struct deferred_record *deferred);

/*
 * Each appends one record to @to, laid out as @attr says. A sample's fields that struct sample
 * lacks are written empty. Where a sample would pass RECORD_MAX_SIZE, its stack copy is cut, and
 * then its chain, which is marked as truncated. A mapping becomes an MMAP2 record, or an MMAP
 * record if it is the kernel's and has no build id.
 */
void record_encode_sample(byte_vec *to, const struct perf_event_attr *attr,
			  const struct sample *sample);
void record_encode_mmap(byte_vec *to, const struct perf_event_attr *attr,
			const struct record_origin *origin, const struct mmap_record *map);
void record_encode_comm(byte_vec *to, const struct perf_event_attr *attr,
			const struct record_origin *origin, const struct comm_record *comm);
void record_encode_task(byte_vec *to, const struct perf_event_attr *attr,
			const struct record_origin *origin, u32 type,
			const struct task_record *task);
void record_encode_lost(byte_vec *to, const struct perf_event_attr *attr,
			const struct record_origin *origin, u32 type,
			const struct lost_record *lost);
void record_encode_ksymbol(byte_vec *to, const struct perf_event_attr *attr,
			   const struct record_origin *origin, const struct ksymbol_record *symbol);
void record_encode_cgroup(byte_vec *to, const struct perf_event_attr *attr,
			  const struct record_origin *origin, const struct cgroup_record *cgroup);
/* A record of any other type: @size bytes of @body, then the origin. */
void record_encode_other(byte_vec *to, const struct perf_event_attr *attr,
			 const struct record_origin *origin, u32 type, u16 misc, const void *body,
			 size_t size);
/* Re-encodes @record, a sideband record, from the layout of @old_attr. False if malformed. */
MUST_CHECK bool record_reencode(byte_vec *to, const struct perf_event_attr *attr,
				const struct record *record,
				const struct perf_event_attr *old_attr);

/* Decoding the records that are not samples. */
#include <sprof/event/record.h>

#include <sys/mman.h>

const char *record_type_name(u32 type)
{
	static const char *const kernel[] = {
		NULL,
		"MMAP",
		"LOST",
		"COMM",
		"EXIT",
		"THROTTLE",
		"UNTHROTTLE",
		"FORK",
		"READ",
		"SAMPLE",
		"MMAP2",
		"AUX",
		"ITRACE_START",
		"LOST_SAMPLES",
		"SWITCH",
		"SWITCH_CPU_WIDE",
		"NAMESPACES",
		"KSYMBOL",
		"BPF_EVENT",
		"CGROUP",
		"TEXT_POKE",
		"AUX_OUTPUT_HW_ID",
		"CALLCHAIN_DEFERRED",
	};
	static const char *const tool[] = {
		"ATTR",		"EVENT_TYPE",	 "TRACING_DATA", "BUILD_ID",	   "FINISHED_ROUND",
		"ID_INDEX",	"AUXTRACE_INFO", "AUXTRACE",	 "AUXTRACE_ERROR", "THREAD_MAP",
		"CPU_MAP",	"STAT_CONFIG",	 "STAT",	 "STAT_ROUND",	   "EVENT_UPDATE",
		"TIME_CONV",	"FEATURE",	 "COMPRESSED",	 "FINISHED_INIT",  "COMPRESSED2",
		"BPF_METADATA",
	};

	if (type < RECORD_FIRST_TOOL_TYPE)
		return type < ARRAY_SIZE(kernel) ? kernel[type] : NULL;
	type -= RECORD_FIRST_TOOL_TYPE;
	return type < ARRAY_SIZE(tool) ? tool[type] : NULL;
}

static void read_file_identity(struct cursor *in, u16 misc, struct mmap_record *map)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		u8 size = (u8)cursor_u32(in);

		cursor_copy(in, map->build_id, sizeof(map->build_id));
		map->build_id_size = (u8)MIN(size, sizeof(map->build_id));
		memset(map->build_id + map->build_id_size, 0,
		       sizeof(map->build_id) - map->build_id_size);
		return;
	}
	map->major = cursor_u32(in);
	map->minor = cursor_u32(in);
	map->inode = cursor_u64(in);
	map->generation = cursor_u64(in);
}

bool record_decode_mmap(const struct record *record, struct mmap_record *map)
{
	struct cursor in = record_body(record);

	*map = (struct mmap_record){ 0 };
	map->pid = (s32)cursor_u32(&in);
	map->tid = (s32)cursor_u32(&in);
	map->start = cursor_u64(&in);
	map->length = cursor_u64(&in);
	map->file_offset = cursor_u64(&in);
	if (record->type == PERF_RECORD_MMAP2) {
		read_file_identity(&in, record->misc, map);
		map->protection = cursor_u32(&in);
		map->flags = cursor_u32(&in);
	}
	/* Not every writer fills in the protection, but each sets this bit for what is no code. */
	if (!(record->misc & PERF_RECORD_MISC_MMAP_DATA))
		map->protection |= map->protection ? PROT_EXEC : PROT_READ | PROT_EXEC;
	map->in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	map->path = cursor_string(&in);
	return !in.failed;
}

bool record_decode_comm(const struct record *record, struct comm_record *comm)
{
	struct cursor in = record_body(record);

	comm->pid = (s32)cursor_u32(&in);
	comm->tid = (s32)cursor_u32(&in);
	comm->is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	comm->comm = cursor_string(&in);
	return !in.failed;
}

bool record_decode_task(const struct record *record, struct task_record *task)
{
	struct cursor in = record_body(record);

	task->pid = (s32)cursor_u32(&in);
	task->parent_pid = (s32)cursor_u32(&in);
	task->tid = (s32)cursor_u32(&in);
	task->parent_tid = (s32)cursor_u32(&in);
	task->time = cursor_u64(&in);
	task->is_synthesized = record->misc & PERF_RECORD_MISC_FORK_EXEC;
	return !in.failed;
}

bool record_decode_lost(const struct record *record, struct lost_record *lost)
{
	struct cursor in = record_body(record);

	lost->id = record->type == PERF_RECORD_LOST ? cursor_u64(&in) : 0;
	lost->count = cursor_u64(&in);
	return !in.failed;
}

bool record_decode_cgroup(const struct record *record, struct cgroup_record *cgroup)
{
	struct cursor in = record_body(record);

	cgroup->id = cursor_u64(&in);
	cgroup->path = cursor_string(&in);
	return !in.failed;
}

bool record_decode_deferred(const struct record *record, struct deferred_record *deferred)
{
	struct cursor in = record_body(record);

	deferred->cookie = cursor_u64(&in);
	deferred->chain_length = cursor_u64(&in);
	deferred->chain = cursor_array(&in, deferred->chain_length, sizeof(u64));
	return !in.failed;
}

#include "replay.h"

#include <sprof/base/hash.h>

#include <sys/mman.h>
#include <sys/sysmacros.h>

struct replay {
	byte_vec *to;
	const struct perf_event_attr *attr;
	u64 id;
	struct u64_map mapped_pids;
};

static void put_mapping(const struct replay *replay, const struct record_origin *origin,
			const struct mapping *mapping)
{
	const struct object_key *key = &mapping->object->key;
	struct mmap_record map = {
		.pid = origin->pid,
		.tid = origin->tid,
		.start = mapping->start,
		.length = mapping->end - mapping->start,
		.file_offset = mapping->file_offset,
		.major = major(key->device),
		.minor = minor(key->device),
		.inode = key->inode,
		.generation = key->generation,
		.build_id_size = key->build_id.size,
		.protection = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
		.in_kernel = key->kind == OBJECT_MODULE,
		.path = key->kind == OBJECT_VDSO ? VDSO_PATH : key->path,
	};

	memcpy(map.build_id, key->build_id.bytes, sizeof(map.build_id));
	record_encode_mmap(replay->to, replay->attr, origin, &map);
}

static void put_task(void *context, const struct task *task)
{
	struct replay *replay = context;
	struct record_origin origin = { .id = replay->id, .pid = task->pid, .tid = task->tid };

	if (task->tid <= 0)
		return;
	record_encode_comm(replay->to, replay->attr, &origin,
			   &(struct comm_record){ task->pid, task->tid, false, task->comm });
	if (u64_map_insert(&replay->mapped_pids, (u32)task->pid)->value++)
		return;
	if (task->program->command_line)
		record_encode_command_line(
			replay->to,
			&(struct command_line_record){ task->pid, task->program->command_line });
	address_space_for_each(mapping, task->space)
		put_mapping(replay, &origin, mapping);
}

static void put_loaded_code(const struct replay *replay, const struct address_space *kernel)
{
	struct record_origin origin = { .id = replay->id, .pid = -1 };

	address_space_for_each(code, kernel) {
		struct ksymbol_record symbol = { code->start, (u32)(code->end - code->start),
						 PERF_RECORD_KSYMBOL_TYPE_BPF, false,
						 code->object->key.path };

		if (code->object->key.kind == OBJECT_BPF)
			record_encode_ksymbol(replay->to, replay->attr, &origin, &symbol);
		else if (code->object->key.kind == OBJECT_MODULE)
			put_mapping(replay, &origin, code);
	}
}

void replay_tasks(byte_vec *to, const struct perf_event_attr *attr, u64 id,
		  struct task_table *tasks)
{
	struct replay replay = { to, attr, id };

	put_loaded_code(&replay, task_table_kernel(tasks));
	task_table_for_each(tasks, put_task, &replay);
	u64_map_deinit(&replay.mapped_pids);
}

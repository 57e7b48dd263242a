#include <sprof/task/sideband.h>

/* A throttle lasts until the next timer tick. For any longer, the thread was off the CPU. */
#define LONGEST_THROTTLE_NS (10 * NSEC_PER_MSEC)

bool sideband_decode(const struct record *record, struct sideband *sideband)
{
	struct cursor in = record_body(record);

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		sideband->kind = SIDEBAND_MMAP;
		return record_decode_mmap(record, &sideband->mmap);
	case PERF_RECORD_KSYMBOL:
		sideband->kind = SIDEBAND_KSYMBOL;
		sideband->ksymbol.address = cursor_u64(&in);
		sideband->ksymbol.length = cursor_u32(&in);
		sideband->ksymbol.type = cursor_u16(&in);
		sideband->ksymbol.is_removal = cursor_u16(&in) &
					       PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
		sideband->ksymbol.name = cursor_string(&in);
		return !in.failed;
	case PERF_RECORD_COMM:
		sideband->kind = SIDEBAND_COMM;
		return record_decode_comm(record, &sideband->comm);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		sideband->kind = record->type == PERF_RECORD_FORK ? SIDEBAND_FORK : SIDEBAND_EXIT;
		return record_decode_task(record, &sideband->task);
	case PERF_RECORD_CGROUP:
		sideband->kind = SIDEBAND_CGROUP;
		return record_decode_cgroup(record, &sideband->cgroup);
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		sideband->kind = SIDEBAND_LOST;
		return record_decode_lost(record, &sideband->lost);
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		sideband->kind = record->type == PERF_RECORD_THROTTLE ? SIDEBAND_THROTTLE :
									SIDEBAND_UNTHROTTLE;
		cursor_copy(&in, &sideband->throttle, sizeof(sideband->throttle));
		return !in.failed;
	default:
		sideband->kind = SIDEBAND_IGNORED;
		if (own_record_identify(record, &in) != OWN_RECORD_COMMAND_LINE)
			return true;
		sideband->kind = SIDEBAND_COMMAND_LINE;
		return record_decode_command_line(in, &sideband->command_line);
	}
}

/* Returns how long the stream was throttled. */
static u64 end_throttle(struct u64_map *throttled_since, const struct throttle_record *end)
{
	const struct u64_map_slot *since = u64_map_find(throttled_since, end->stream_id);
	u64 length = since && end->time > since->value ? end->time - since->value : 0;

	u64_map_remove(throttled_since, end->stream_id);
	return MIN(length, LONGEST_THROTTLE_NS);
}

const struct mapping *sideband_apply(const struct sideband *sideband, struct task_table *tasks,
				     struct u64_map *throttled_since,
				     struct profile_quality *quality)
{
	switch (sideband->kind) {
	case SIDEBAND_MMAP:
		return task_table_apply_mmap(tasks, &sideband->mmap);
	case SIDEBAND_KSYMBOL:
		return task_table_apply_ksymbol(tasks, &sideband->ksymbol);
	case SIDEBAND_COMM:
		task_table_apply_comm(tasks, &sideband->comm);
		break;
	case SIDEBAND_COMMAND_LINE:
		task_table_apply_command_line(tasks, &sideband->command_line);
		break;
	case SIDEBAND_FORK:
		task_table_apply_fork(tasks, &sideband->task);
		break;
	case SIDEBAND_EXIT:
		task_table_apply_exit(tasks, &sideband->task);
		break;
	case SIDEBAND_LOST:
		quality->lost_samples += sideband->lost.count;
		break;
	case SIDEBAND_THROTTLE:
		quality->throttle_count++;
		u64_map_insert(throttled_since, sideband->throttle.stream_id)->value =
			sideband->throttle.time;
		break;
	case SIDEBAND_UNTHROTTLE:
		quality->throttled_ns += end_throttle(throttled_since, &sideband->throttle);
		break;
	default:
		break;
	}
	return NULL;
}

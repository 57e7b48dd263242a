#include "ingester.h"

void wait_details_deinit(struct wait_details *details)
{
	u64_map_deinit(&details->waker_by_hash);
	u64_map_deinit(&details->wait_by_start);
	*details = (struct wait_details){ 0 };
}

static stack_id intern_stack(struct ingester *ingester, const struct wait_record *wait)
{
	/* The kernel's frames need no task, and the table should not gain one of another program. */
	bool is_outside = wait->flags & WAIT_WAKER_IS_OUTSIDE;
	const struct task *task = task_table_find(ingester->tasks, is_outside ? 0 : wait->waker.pid,
						  is_outside ? 0 : wait->waker.tid);
	struct sample sample = { { wait->time },
				 PERF_RECORD_MISC_KERNEL,
				 .chain = wait->waker.chain,
				 .chain_length = wait->waker.chain_length };

	ingester_locate_stack(ingester, task, &sample);
	return profile_intern_stack(ingester->builder.profile, ingester->locations.data,
				    (u32)ingester->locations.len);
}

static u32 intern_waker(struct ingester *ingester, const struct wait_record *wait)
{
	struct profile *profile = ingester->builder.profile;
	struct profile_waker waker = { wait->waker.pid, wait->waker.tid,
				       profile_intern(profile, wait->waker.comm),
				       intern_stack(ingester, wait),
				       wait->flags & WAIT_WAKER_IS_OUTSIDE };
	u64 hash = hash_combine(hash_combine(waker.is_outside, (u64)waker.comm << 32 | waker.stack),
				(u64)(u32)waker.pid << 32 | (u32)waker.tid);
	u64 *place = &u64_map_insert(&ingester->wait_details.waker_by_hash, hash)->value;

	if (!*place) {
		vec_push(&profile->wakers, waker);
		*place = profile->wakers.len;
	}
	return (u32)*place - 1;
}

bool wait_details_add_record(struct ingester *ingester, const struct record *record)
{
	struct wait_details *details = &ingester->wait_details;
	struct wait_record wait;
	struct cursor body;

	if (own_record_identify(record, &body) != OWN_RECORD_WAIT)
		return false;
	if (!ingester->options.keep_waits || ingester->options.depth != LOAD_EVERYTHING)
		return true;
	if (!record_decode_wait(body, &wait)) {
		ingester->malformed_records++;
		return true;
	}
	details->waker = wait.flags & WAIT_HAS_WAKER ? intern_waker(ingester, &wait) : NO_ID;
	details->record = wait;
	details->record.waker = (struct recorded_waker){ 0 };
	return true;
}

static u64 *place_of_parts(struct wait_details *details, bool is_runnable)
{
	u64 key = hash_combine(hash_combine(is_runnable, details->record.began),
			       (u32)details->record.tid);

	return &u64_map_insert(&details->wait_by_start, key)->value;
}

/* The last part of a wait can overtake the one before it, so the order of parts must not matter. */
static u32 add_part(struct profile *profile, u64 *place, struct profile_wait part)
{
	struct profile_wait *wait;

	if (!*place) {
		vec_push(&profile->waits, (struct profile_wait){ 0, 1, NO_ID, true });
		*place = profile->waits.len;
	}
	wait = &profile->waits.data[*place - 1];
	wait->longest += part.longest;
	wait->is_unfinished &= part.is_unfinished;
	if (part.waker != NO_ID)
		wait->waker = part.waker;
	return (u32)*place;
}

u32 wait_details_add_sample(struct ingester *ingester, const struct sample *sample)
{
	struct wait_details *details = &ingester->wait_details;
	const struct wait_record *record = &details->record;
	struct profile *profile = ingester->builder.profile;
	bool is_runnable = sample->misc & SAMPLE_MISC_RUNNABLE;
	const struct wait_tally *tally = is_runnable ? &record->runnable : &record->blocked;
	struct profile_wait wait = { tally->longest, tally->count,
				     is_runnable ? NO_ID : details->waker,
				     !is_runnable && record->flags & WAIT_STILL_BLOCKED };

	if (!record->time || record->time != sample->origin.time ||
	    record->tid != sample->origin.tid)
		return 0;
	if (record->began)
		return add_part(profile, place_of_parts(details, is_runnable), wait);
	vec_push(&profile->waits, wait);
	return (u32)profile->waits.len;
}

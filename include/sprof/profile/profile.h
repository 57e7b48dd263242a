/*
 * The profile model: what every input becomes, and what every output reads.
 *
 * It is a set of tables with dense 32-bit ids, which only grow. Loaders fill it through the
 * functions below, and other code reads its fields. The profile owns all of them. Every string is
 * kept in the safe form of base/escape.h, so it can go to a terminal as it is.
 */
#pragma once

#include <sprof/base/runtime_kind.h>
#include <sprof/base/strpool.h>
#include <sprof/profile/source.h>
#include <sprof/profile/traits.h>

typedef u32 object_id;
typedef u32 function_id;
typedef u32 location_id;
typedef u32 stack_id;
typedef u32 thread_id;
typedef u32 event_id;

enum code_kind {
	CODE_USER,
	CODE_KERNEL, /* the image, a module or a BPF program */
	CODE_JIT,
};

/* A binary, or whatever else holds code. */
struct profile_object {
	str_id name; /* "libc.so.6", "[kernel.kallsyms]", "[ext4]", "[unknown]" */
	str_id path;
	str_id build_id; /* in hexadecimal; may be empty */
	str_id arch; /* as uname spells it; may be empty */
	enum code_kind kind;
	enum runtime_kind runtime; /* if it has one, it is a source file, of the kind CODE_JIT */
};

enum function_flags {
	FUNCTION_INLINED = 1 << 0, /* has no code of its own: @start and @size are 0 */
	FUNCTION_UNNAMED = 1 << 1, /* @name is made of an offset, as no symbol was found */
	FUNCTION_TRUNCATED = 1 << 2, /* the "[truncated]" root of a truncated stack */
	FUNCTION_NO_START = 1 << 3, /* the input does not say where it begins, so @start is 0 */
};

struct profile_function {
	u64 start; /* in the terms of profile_location.offset */
	u64 size;
	object_id object;
	str_id name; /* as it is shown: demangled, unless the user asked otherwise */
	u32 flags;
};

struct profile_frame {
	function_id function;
	str_id file; /* may be empty */
	u32 line; /* may be 0 */
};

/* An address in an object. It is symbolized once. */
struct profile_location {
	u64 offset; /* into the file; the address itself for the kernel and for code with no file */
	object_id object;
	u32 first_frame;
	u16 frame_count; /* innermost first; all but the last are inlined */
	bool is_return; /* a return address, so the frames are those of @offset - 1 */
	bool is_inlined; /* a runtime's frame that its compiler inlined into the next */
};

/* Locations from the leaf to the root. A sample without a callchain has one. */
struct profile_stack {
	size_t first;
	u32 depth;
	u32 first_bucket; /* NO_ID until it has a sample */
};

/* A thread under one name. A rename, or a move to another cgroup, makes another entry. */
struct profile_thread {
	s32 pid; /* -1 where the input does not say */
	s32 tid;
	str_id comm; /* empty where the input has no threads, as in folded stacks */
	str_id cgroup; /* may be empty */
	u32 source; /* index into profile.sources; see profile_source.thread_source */
	u32 run; /* which run of a command it is of, counted from 1 over all inputs; or 0 */
	str_id command_line; /* may be empty, and is unless the loader was asked to keep it */
};

enum event_unit {
	UNIT_COUNT,
	UNIT_NANOSECONDS,
};

#define OFF_CPU_EVENT_NAME "offcpu-time"
#define ALLOC_BYTES_EVENT_NAME "alloc-bytes"
#define LIVE_BYTES_EVENT_NAME "live-bytes"

struct profile_event {
	str_id name;
	enum event_unit unit;
	bool has_stacks; /* recorded with callchains */
	bool is_off_cpu; /* its samples are waits, weighted by their length */
	u32 recorded_traits; /* a bit for each trait that its samples have */
	u32 followers; /* how many of the next events are in a group that it leads */
	u64 frequency; /* samples a second of CPU time that were asked for; 0 with a fixed period */
	u64 samples;
	u64 weight;
	u64 lost;
	/* The part of the totals that is in no bucket, as a database's filters left it out. */
	u64 unloaded_samples, unloaded_weight;
};

enum thread_state {
	STATE_RUNNING,
	STATE_BLOCKED, /* off the CPU, until something wakes it */
	STATE_RUNNABLE, /* off the CPU, and waiting for one */
};

/* All the samples that agree in everything but their time. */
struct profile_bucket {
	struct bucket_key {
		event_id event;
		thread_id thread;
		stack_id stack;
		u32 cpu; /* NO_ID unless the loader was asked to keep CPUs apart */
		enum thread_state state;
		u32 traits; /* see profile_trait(); 0 for none */
	} key;
	u64 samples;
	u64 weight;
};

/* One sample on the timeline. */
struct profile_tick {
	u64 time; /* nanoseconds, on the clock of its source */
	u64 weight;
	u32 bucket;
	u32 wait; /* one more than an index into profile.waits, or 0 */
};

/* What was running when a thread was woken. In an interrupt, that is not the cause. */
struct profile_waker {
	s32 pid; /* 0 where the recorder knew it for an interrupt */
	s32 tid;
	str_id comm;
	stack_id stack;
	bool is_outside; /* of the target, so its stack has no user frames */
};

/* A sum of short waits, or one wait. The samples that are parts of a long wait share an entry. */
struct profile_wait {
	u64 longest;
	u32 count;
	u32 waker; /* index into profile.wakers, or NO_ID */
	bool is_unfinished; /* the recording ended first */
};

/* One sample as a loader hands it to an observer. Its text lasts for the call. */
struct profile_sample {
	struct bucket_key key; /* with its CPU wherever the input has one */
	u64 time;
	u64 weight;
	u64 ip;
	u64 data_address;
	const char *trace; /* a tracepoint's fields as safe text, or NULL */
	u32 wait; /* as in a tick */
	const struct sample_detail *detail; /* see load/detail.h; NULL unless it was asked for */
};

/* Zero-initialise. */
struct profile {
	struct strpool strings;
	VEC(struct profile_source) sources;
	VEC(struct profile_event) events;
	VEC(struct profile_thread) threads;
	VEC(struct profile_object) objects;
	VEC(struct profile_function) functions;
	VEC(struct profile_frame) frames;
	VEC(struct profile_location) locations;
	VEC(struct profile_stack) stacks;
	VEC(location_id) stack_locations;
	VEC(struct profile_bucket) buckets;
	VEC(struct profile_traits) traits;
	/* In time order within each source. Empty unless the loader was asked to keep it. */
	VEC(struct profile_tick) timeline;
	/* Empty unless the loader was asked to keep waits, and the recording has their details. */
	VEC(struct profile_wait) waits;
	VEC(struct profile_waker) wakers;

	struct hash_index thread_index, object_index, function_index, stack_index, bucket_index;
	struct hash_index location_index; /* of those that profile_offer_locations() has seen */
	struct hash_index traits_index;
	u32 run_count;
	bool shows_source_paths; /* a source file is to be spelled with its folders */
};

void profile_deinit(struct profile *profile);

/* Interns the safe form of @text, which may be NULL. */
str_id profile_intern(struct profile *profile, const char *text);

/* Each returns the id of an equal entry, adding it if it is new. Events are equal by name. */
event_id profile_intern_event(struct profile *profile, const struct profile_event *event);
thread_id profile_intern_thread(struct profile *profile, const struct profile_thread *thread);
object_id profile_intern_object(struct profile *profile, const struct profile_object *object);
function_id profile_intern_function(struct profile *profile,
				    const struct profile_function *function);
stack_id profile_intern_stack(struct profile *profile, const location_id *locations, u32 depth);
u32 profile_intern_traits(struct profile *profile, const struct profile_traits *traits);
/* profile_intern_stack() in two steps. The first returns the hash, and prefetches its slot. */
u64 profile_expect_stack(const struct profile *profile, const location_id *locations, u32 depth);
stack_id profile_intern_hashed_stack(struct profile *profile, const location_id *locations,
				     u32 depth, u64 hash);

/*
 * Adds a location with no frames yet. It does not look for an existing one: each loader does that,
 * with a cheaper key than this table could offer.
 */
location_id profile_add_location(struct profile *profile, object_id object, u64 offset,
				 bool is_return);
/* Gives @location its frames, innermost first. Each needs one before the profile is read. */
void profile_set_frames(struct profile *profile, location_id location,
			const struct profile_frame *frames, size_t count);

/* Lets later sources share all the present locations, which must have their frames. */
void profile_offer_locations(struct profile *profile);
/*
 * @location was the last to be added and to get its frames. If an offered location has the same
 * address and frames, removes @location and returns that one. Otherwise returns @location.
 */
location_id profile_share_location(struct profile *profile, location_id location);

/* Counts @samples samples of @weight in all. Returns the index of their bucket. */
u32 profile_add_samples(struct profile *profile, const struct bucket_key *key, u64 samples,
			u64 weight);

static inline const char *profile_text(const struct profile *profile, str_id id)
{
	return strpool_text(&profile->strings, id);
}

static inline u64 profile_trait(const struct profile *profile, const struct bucket_key *key,
				enum trait trait)
{
	return key->traits ? profile->traits.data[key->traits - 1].values[trait] : 0;
}

/* Whether every source is of @kind. */
static inline bool profile_is_from(const struct profile *profile, enum source_kind kind)
{
	vec_for_each(source, &profile->sources)
		if (source->kind != kind)
			return false;
	return true;
}

/* The locations of @stack, leaf first. */
static inline const location_id *profile_stack_locations(const struct profile *profile,
							 stack_id stack, u32 *depth)
{
	*depth = profile->stacks.data[stack].depth;
	return profile->stack_locations.data + profile->stacks.data[stack].first;
}

/* The frames of @location, innermost first. */
static inline const struct profile_frame *profile_location_frames(const struct profile *profile,
								  location_id location, u32 *count)
{
	*count = profile->locations.data[location].frame_count;
	return profile->frames.data + profile->locations.data[location].first_frame;
}

/* The function whose code holds @location: its outermost frame. */
static inline function_id profile_location_function(const struct profile *profile,
						    location_id location)
{
	u32 count;
	const struct profile_frame *frames = profile_location_frames(profile, location, &count);

	return frames[count - 1].function;
}

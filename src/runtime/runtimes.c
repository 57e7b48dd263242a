#include <sprof/runtime/runtimes.h>

#include "attachments.h"
#include "detect.h"
#include "heap_frames.h"
#include "naming.h"

#include <errno.h>
#include <signal.h>

#define ATTACH_INTERVAL_NS (2 * NSEC_PER_MSEC)
/* A process is kept for this many ticks after its end, as its samples may still be queued. */
#define TICKS_AFTER_EXIT 10
#define PROMPT_TICKS 3
/* Inlined frames make a chain longer, and it must still fit a record. */
#define NAMED_CHAIN_LIMIT 7000

/* One runtime of one process. */
struct instance {
	struct runtime_process *process; /* NULL if the process has no such runtime */
	struct detected_file *detected;
	u64 object_serial;
	u64 file_offset; /* of the mapping at the description's mapped_at */
	u64 serial;
	u64 next_attach; /* UINT64_MAX once one has failed */
};

struct followed_process {
	struct instance instances[RUNTIME_KINDS];
	u32 ticks_after_exit;
};

struct runtimes {
	struct runtime_options options;
	VEC(struct probed_object {
		u64 serial; /* of the object that last had the id */
		struct detected_file *detected; /* or NULL */
	}) objects; /* by id */
	struct u64_map processes; /* by pid */
	u64 last_serial;
	u32 prompt_ticks; /* for how long samples are to be named promptly */
	struct attachments attachments;
	struct heap_frames heap_frames;
	struct frame_namer namer;

	/* For the sample in hand. */
	struct followed_process *current;
	struct walk_hook hook;
	u64_vec named_chain;
};

static struct followed_process *find_process(const struct runtimes *runtimes, s32 pid)
{
	const struct u64_map_slot *slot = u64_map_find(&runtimes->processes, (u32)pid);

	return slot ? slot->pointer : NULL;
}

static void describe_process(const struct runtimes *runtimes, const struct runtime_process *process,
			     const struct runtime_description *description)
{
	const struct runtime_walker *walker = &runtimes->options.walker;

	if (walker->context && process->file->ops->makes_code)
		walker->describe(walker->context, process->pid, description);
}

static void instance_deinit(const struct runtimes *runtimes, struct instance *instance)
{
	if (!instance->process)
		return;
	describe_process(runtimes, instance->process, NULL);
	runtime_process_destroy(TAKE(instance->process));
	detected_file_release(instance->detected);
}

static void process_destroy(const struct runtimes *runtimes, struct followed_process *followed)
{
	for (u32 kind = 0; kind < RUNTIME_KINDS; kind++)
		instance_deinit(runtimes, &followed->instances[kind]);
	free(followed);
}

static void forget_process(struct runtimes *runtimes, s32 pid)
{
	struct followed_process *followed = find_process(runtimes, pid);

	if (!followed)
		return;
	process_destroy(runtimes, followed);
	u64_map_remove(&runtimes->processes, (u32)pid);
	runtimes->current = NULL;
}

static void try_attach(struct runtimes *runtimes, struct instance *instance, u64 now);

/* @model says which file is mapped, and from what offset. */
static void add_instance(struct runtimes *runtimes, s32 pid, u64 start, struct instance model)
{
	const struct runtime_file *file = model.detected->file;
	struct u64_map_slot *slot = u64_map_insert(&runtimes->processes, (u32)pid);
	struct instance *instance;

	if (!slot->pointer)
		slot->pointer = NEW(struct followed_process);
	instance = &((struct followed_process *)slot->pointer)->instances[file->ops->kind];
	/* A file's code may be mapped in several parts, and V8 maps one part a second time. */
	if (instance->process && instance->object_serial == model.object_serial &&
	    (file->ops->makes_code ||
	     instance->process->description.bias ==
		     runtime_bias(&file->description, start, model.file_offset)))
		return;
	model.detected->holders++;
	instance_deinit(runtimes, instance);
	*instance = model;
	instance->process = runtime_process_create(file, pid, start, model.file_offset);
	instance->process->attachments = &runtimes->attachments;
	instance->serial = ++runtimes->last_serial;
	instance->next_attach = 0;
	if (!file->ops->makes_code)
		return;
	runtimes->prompt_ticks = PROMPT_TICKS;
	/* Walks must learn of it before its first sample, lest they take its code for plain code. */
	describe_process(runtimes, instance->process, &instance->process->description);
	try_attach(runtimes, instance, 0);
}

/* Each object is opened once, unless that fails. */
static struct detected_file *probe(struct runtimes *runtimes, struct object *object)
{
	AUTO(elf_file_close) struct elf_file *elf = NULL;
	AUTO(error_destroy) struct error *error = NULL;
	struct probed_object *probed;

	if (object->id >= runtimes->objects.len)
		vec_resize(&runtimes->objects, object->id + 1ULL, 0);
	probed = &runtimes->objects.data[object->id];
	if (probed->serial == object->serial)
		return probed->detected;
	error = elf_file_open(object, &elf);
	if (error)
		return NULL;
	detected_file_release(probed->detected);
	*probed = (struct probed_object){ object->serial, detect_file(elf, object->key.path) };
	return probed->detected;
}

static void note_mapping(struct runtimes *runtimes, s32 pid, const struct mapping *mapping)
{
	struct instance model = { NULL, probe(runtimes, mapping->object), mapping->object->serial,
				  mapping->file_offset };

	if (model.detected)
		add_instance(runtimes, pid, mapping->start, model);
}

static void note_fork(struct runtimes *runtimes, const struct task_record *fork)
{
	const struct followed_process *parent = find_process(runtimes, fork->parent_pid);

	forget_process(runtimes, fork->pid);
	for (u32 kind = 0; parent && kind < RUNTIME_KINDS; kind++) {
		const struct instance *instance = &parent->instances[kind];

		if (instance->process)
			add_instance(runtimes, fork->pid, instance->process->description.mapped_at,
				     *instance);
	}
}

void runtimes_note_sideband(struct runtimes *runtimes, const struct sideband *sideband,
			    const struct mapping *mapping)
{
	const struct task_record *task = &sideband->task;

	if (sideband->kind == SIDEBAND_MMAP && mapping && mapping->object->key.kind == OBJECT_FILE)
		note_mapping(runtimes, sideband->mmap.pid, mapping);
	else if (sideband->kind == SIDEBAND_COMM && sideband->comm.is_exec)
		forget_process(runtimes, sideband->comm.pid);
	else if (sideband->kind == SIDEBAND_FORK && task->pid != task->parent_pid &&
		 task->pid == task->tid && !task->is_synthesized)
		note_fork(runtimes, task);
}

void runtimes_tick(struct runtimes *runtimes)
{
	const struct runtime_walker *walker = &runtimes->options.walker;
	AUTO_VEC VEC(s32) ended = { 0 };

	u64_map_for_each(slot, &runtimes->processes) {
		struct followed_process *followed = slot->pointer;

		if (!kill((s32)slot->key, 0) || errno != ESRCH)
			followed->ticks_after_exit = 0;
		else if (++followed->ticks_after_exit > TICKS_AFTER_EXIT)
			vec_push(&ended, (s32)slot->key);
	}
	vec_for_each(pid, &ended)
		forget_process(runtimes, *pid);
	if (runtimes->attachments.has_missed && walker->context)
		walker->resend(walker->context);
	runtimes->attachments.has_missed = false;
	runtimes->prompt_ticks -= runtimes->prompt_ticks > 0;
}

bool runtimes_need_prompt_samples(const struct runtimes *runtimes)
{
	return runtimes->prompt_ticks;
}

bool runtimes_need_stopped_thread(const struct runtimes *runtimes, s32 pid)
{
	const struct followed_process *followed = find_process(runtimes, pid);

	for (u32 kind = 0; followed && kind < RUNTIME_KINDS; kind++) {
		const struct runtime_process *process = followed->instances[kind].process;

		if (process && process->file->ops->needs_stopped_thread && !process->file->refusal)
			return true;
	}
	return false;
}

static struct error *explain_copies(const struct runtime_ops *ops)
{
	return error_remedy(
		error_new("%s has native stacks only, as its own frames are not in a "
			  "copy of the stack",
			  ops->title),
		"use -g as root, or `sprof record --pause`, which stops each thread briefly to read it");
}

static void try_attach(struct runtimes *runtimes, struct instance *instance, u64 now)
{
	struct runtime_process *process = instance->process;
	struct error *error = runtime_process_attach(process);

	instance->next_attach = error ? UINT64_MAX : now + ATTACH_INTERVAL_NS;
	if (process->has_changed || error)
		describe_process(runtimes, process,
				 process->description.is_attached ? &process->description : NULL);
	process->has_changed = false;
	if (!error && process->file->ops->needs_stopped_thread && runtimes->options.has_only_copies)
		error = explain_copies(process->file->ops);
	notes_add(runtimes->options.notes, error);
}

static bool is_ready(const struct instance *instance)
{
	return instance->process && instance->process->description.is_attached;
}

static bool wants_frame(const struct instance *instance, const struct mapping *mapping)
{
	return mapping->object->serial == instance->object_serial ||
	       (instance->process->file->ops->makes_code && object_is_jit(mapping->object));
}

static enum visit_result visit_frame(void *context, const struct walk_visit *visit)
{
	struct runtimes *runtimes = context;
	struct followed_process *followed = runtimes->current;

	if (visit->is_leaf)
		heap_frames_begin_walk(&runtimes->heap_frames, visit);
	for (u32 kind = 0; kind < RUNTIME_KINDS; kind++) {
		struct instance *instance = &followed->instances[kind];
		struct runtime_process *process = instance->process;
		enum visit_result result;

		if (!is_ready(instance))
			continue;
		if (visit->is_leaf) {
			process->memory.budget = MEMORY_READ_BUDGET;
			process->is_new_walk = true;
		}
		if (!wants_frame(instance, visit->mapping))
			continue;
		if (process->file->ops->needs_stopped_thread && !process->thread_is_stopped) {
			if (runtimes->heap_frames.current)
				return heap_frames_visit(&runtimes->heap_frames, visit);
			continue;
		}
		result = process->file->ops->visit(process, visit);
		process->is_new_walk = false;
		return result;
	}
	return VISIT_KEEP;
}

const struct walk_hook *runtimes_begin_sample(struct runtimes *runtimes,
					      const struct record_origin *origin, bool is_stopped)
{
	runtimes->current = find_process(runtimes, origin->pid);
	if (likely(!runtimes->current))
		return NULL;
	heap_frames_begin_sample(&runtimes->heap_frames, origin);
	for (u32 kind = 0; kind < RUNTIME_KINDS; kind++) {
		struct instance *instance = &runtimes->current->instances[kind];
		struct runtime_process *process = instance->process;

		if (!process)
			continue;
		/* The main thread lasts longest, unless it is one that has left the rest to go on. */
		if (process->memory.has_vanished && origin->tid > 0)
			process->memory.tid = origin->tid;
		process->memory.has_vanished = false;
		if (process->file->ops->makes_code)
			runtimes->prompt_ticks = PROMPT_TICKS;
		process->tid = origin->tid;
		process->sample_time = origin->time;
		process->thread_is_stopped = is_stopped;
		if (!is_ready(instance) && origin->time >= instance->next_attach)
			try_attach(runtimes, instance, origin->time);
		if (process->has_changed)
			describe_process(runtimes, process, &process->description);
		process->has_changed = false;
	}
	return &runtimes->hook;
}

static void name_frame(struct runtimes *runtimes, const struct runtime_frame *frame)
{
	static const struct instance none;
	const struct instance *instance =
		runtimes->current ? &runtimes->current->instances[frame->kind] : &none;
	struct runtime_process *process = is_ready(instance) ? instance->process : NULL;
	bool was_denied = process && process->memory.is_denied;

	namer_name_frame(&runtimes->namer, process, instance->serial, frame,
			 &runtimes->named_chain);
	if (process && process->memory.is_denied && !was_denied)
		notes_add(runtimes->options.notes, runtime_process_denied(process));
}

void runtimes_name_chain(struct runtimes *runtimes, u64_vec *chain)
{
	struct cursor in = cursor_make(chain->data, chain->len * sizeof(u64));
	u64_vec *named = &runtimes->named_chain;
	bool is_in_user_part = false;

	namer_bound_memory(&runtimes->namer);
	named->len = 0;
	while (in.left && named->len < NAMED_CHAIN_LIMIT) {
		u64 entry = cursor_u64(&in);
		struct runtime_frame frame;

		if (!namer_take_frame(&in, entry, &frame)) {
			is_in_user_part |= chain_entry_is_marker(entry) &&
					   chain_marker_mode(entry) == MODE_USER;
			vec_push(named, entry);
			continue;
		}
		if (!is_in_user_part)
			chain_begin_run(named, MODE_USER);
		is_in_user_part = true;
		name_frame(runtimes, &frame);
	}
	if (in.left)
		chain_mark_truncated(named);
	SWAP(*chain, *named);
}

void runtimes_add_attachments(struct runtimes *runtimes, struct cursor attachments)
{
	attachments_add_all(&runtimes->attachments, attachments);
}

void runtimes_add_heap_frames(struct runtimes *runtimes, const struct record_origin *origin,
			      const struct sent_frames *sent)
{
	heap_frames_add(&runtimes->heap_frames, origin, sent);
}

/* A reader tells the runtime's own machinery by its file. */
static void define_files(struct runtimes *runtimes, const struct followed_process *followed,
			 byte_vec *records)
{
	for (enum runtime_kind kind = 0; kind < RUNTIME_KINDS; kind++) {
		const struct instance *instance = &followed->instances[kind];
		struct runtime_location file = { kind, LOCATION_RUNTIME_FILE, .name = "" };

		if (!is_ready(instance))
			continue;
		file.file = instance->detected->path;
		namer_define(&runtimes->namer, namer_intern(&runtimes->namer, &file), records);
	}
}

void runtimes_define_locations(struct runtimes *runtimes, const struct sample *sample,
			       byte_vec *records)
{
	const struct followed_process *followed = find_process(runtimes, sample->origin.pid);

	if (likely(!followed))
		return;
	define_files(runtimes, followed, records);
	for (size_t i = 0; i < sample->chain_length; i++)
		if (address_is_location(sample->chain[i]))
			namer_define(&runtimes->namer, sample->chain[i], records);
}

void runtimes_begin_segment(struct runtimes *runtimes)
{
	runtimes->namer.is_defined.len = 0;
}

struct runtimes *runtimes_create(const struct runtime_options *options)
{
	struct runtimes *runtimes = NEW(struct runtimes);

	runtimes->options = *options;
	runtimes->hook = (struct walk_hook){ visit_frame, runtimes };
	return runtimes;
}

void runtimes_destroy(struct runtimes *runtimes)
{
	u64_map_for_each(slot, &runtimes->processes)
		process_destroy(runtimes, slot->pointer);
	u64_map_deinit(&runtimes->processes);
	vec_for_each(probed, &runtimes->objects)
		detected_file_release(probed->detected);
	vec_deinit(&runtimes->objects);
	attachments_deinit(&runtimes->attachments);
	heap_frames_deinit(&runtimes->heap_frames);
	namer_deinit(&runtimes->namer);
	vec_deinit(&runtimes->named_chain);
	free(runtimes);
}

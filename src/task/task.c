#include <sprof/base/hash.h>

#include "space.h"

#include <sys/mman.h>

struct process {
	struct address_space space;
	struct program program;
	s32 pid;
	u32 threads; /* in the table, exited or not */
};

struct thread {
	struct task task;
	struct process *process;
	bool is_named;
	u64 exit_number; /* counted from 1; 0 while it lives */
};

struct task_table {
	struct object_table *objects;
	struct u64_map threads; /* by thread_key() */
	struct u64_map processes; /* the latest with each pid */
	struct thread *last_found;
	struct address_space kernel;
	struct mapping image; /* the kernel's, whole: in @kernel the modules may cut it up */
	u64 last_version;
	u64 exit_count;
	u64 exited[TASK_EXITS_KEPT]; /* thread keys, by exit number */
};

static u64 thread_key(s32 pid, s32 tid)
{
	return (u64)(u32)pid << 32 | (u32)tid;
}

static void *lookup(const struct u64_map *map, u64 key)
{
	const struct u64_map_slot *slot = u64_map_find(map, key);

	return slot ? slot->pointer : NULL;
}

static void thread_free(struct task_table *table, struct thread *thread)
{
	struct process *process = thread->process;

	if (!--process->threads) {
		if (lookup(&table->processes, (u32)process->pid) == process)
			u64_map_remove(&table->processes, (u32)process->pid);
		address_space_deinit(&process->space);
		free(process->program.command_line);
		free(process);
	}
	if (table->last_found == thread)
		table->last_found = NULL;
	free((void *)thread->task.comm);
	free(thread);
}

static void thread_rename(struct thread *thread, char *comm)
{
	free((void *)thread->task.comm);
	thread->task.comm = comm;
	thread->task.tag = 0;
}

static struct process *process_add(struct task_table *table, s32 pid)
{
	struct process *process = NEW(struct process);

	process->pid = pid;
	u64_map_insert(&table->processes, (u32)pid)->pointer = process;
	return process;
}

/* Adds a thread to the latest process with @pid, in place of any that had its ids. */
static struct thread *thread_add(struct task_table *table, s32 pid, s32 tid)
{
	struct process *process = lookup(&table->processes, (u32)pid) ?: process_add(table, pid);
	struct u64_map_slot *slot = u64_map_insert(&table->threads, thread_key(pid, tid));
	struct thread *thread = NEW(struct thread), *earlier = slot->pointer;

	thread->task = (struct task){
		.pid = pid, .tid = tid, .space = &process->space, .program = &process->program
	};
	thread->process = process;
	thread->is_named = !tid;
	thread_rename(thread, tid ? string_format(":%d", tid) : string_copy("swapper"));
	process->threads++;
	slot->pointer = thread;
	if (earlier)
		thread_free(table, earlier);
	return thread;
}

static struct thread *thread_find(struct task_table *table, s32 pid, s32 tid)
{
	struct thread *thread = table->last_found;

	if (thread && thread->task.tid == tid && thread->task.pid == pid)
		return thread;
	thread = lookup(&table->threads, thread_key(pid, tid)) ?: thread_add(table, pid, tid);
	table->last_found = thread;
	return thread;
}

struct task_table *task_table_create(struct object_table *objects)
{
	struct task_table *table = NEW(struct task_table);

	table->objects = objects;
	return table;
}

void task_table_destroy(struct task_table *table)
{
	if (!table)
		return;
	u64_map_for_each(slot, &table->threads)
		thread_free(table, slot->pointer);
	u64_map_deinit(&table->threads);
	u64_map_deinit(&table->processes);
	address_space_deinit(&table->kernel);
	free(table);
}

static u64 end_of(u64 start, u64 length)
{
	return start + length < start ? ~0ULL : start + length;
}

/* Takes the reference to the object of @mapping. */
static const struct mapping *insert(struct task_table *table, struct address_space *space,
				    const struct mapping *mapping)
{
	const struct mapping *inserted =
		address_space_insert(space, mapping, ++table->last_version);

	object_unref(mapping->object);
	return inserted;
}

const struct mapping *task_table_apply_mmap(struct task_table *table, const struct mmap_record *map)
{
	struct mapping mapping = { map->start, end_of(map->start, map->length), map->start };
	struct address_space *space = &table->kernel;
	struct object_key key;

	if (mapping.end == mapping.start || !(map->in_kernel || map->protection & PROT_EXEC))
		return NULL;
	key = mapping_object_key(map);
	mapping.object = object_table_intern(table->objects, &key);
	if (object_has_file(mapping.object))
		mapping.file_offset = key.kind == OBJECT_FILE ? map->file_offset : 0;
	if (!map->in_kernel)
		space = thread_find(table, map->pid, map->tid)->task.space;
	if (key.kind != OBJECT_KERNEL)
		return insert(table, space, &mapping);
	/* The image keeps its reference. Some writers give it a range that takes in the modules. */
	address_space_insert_behind(space, &mapping, ++table->last_version);
	table->image = mapping;
	return &table->image;
}

const struct mapping *task_table_apply_ksymbol(struct task_table *table,
					       const struct ksymbol_record *symbol)
{
	struct mapping mapping = { symbol->address, end_of(symbol->address, symbol->length),
				   symbol->address };
	struct object_key key = { .kind = OBJECT_BPF, .path = symbol->name };

	if (mapping.end == mapping.start)
		return NULL;
	if (symbol->is_removal) {
		address_space_remove(&table->kernel, mapping.start, mapping.end,
				     ++table->last_version);
		return NULL;
	}
	mapping.object = object_table_intern(table->objects, &key);
	return insert(table, &table->kernel, &mapping);
}

static void set_command_line(struct program *program, const char *text)
{
	free(program->command_line);
	program->command_line = text ? string_copy(text) : NULL;
	program->tag = 0;
}

void task_table_apply_command_line(struct task_table *table, const struct command_line_record *line)
{
	struct process *process = lookup(&table->processes, (u32)line->pid);

	if (process)
		set_command_line(&process->program, line->text);
}

void task_table_apply_comm(struct task_table *table, const struct comm_record *comm)
{
	struct thread *thread = thread_find(table, comm->pid, comm->tid);

	thread_rename(thread, string_copy(comm->comm));
	thread->is_named = true;
	if (comm->pid == comm->tid)
		thread->task.program->reads = 0;
	if (comm->is_exec) {
		set_command_line(thread->task.program, NULL);
		thread->task.program->has_called_exec = true;
		/* A thread that calls execve() takes the id of the main thread, which has exited. */
		thread->exit_number = 0;
		address_space_exec(thread->task.space, ++table->last_version);
	}
}

static void inherit_mappings(struct task_table *table, struct process *child,
			     const struct address_space *parent)
{
	struct object_key key = { OBJECT_ANONYMOUS, ANONYMOUS_PATH, .pid = child->pid };
	struct object *own;

	address_space_fork(&child->space, parent);
	if (!parent->has_jit)
		return;
	own = object_table_intern(table->objects, &key);
	address_space_own_jit(&child->space, parent, own, ++table->last_version);
	object_unref(own);
}

void task_table_apply_fork(struct task_table *table, const struct task_record *fork)
{
	struct thread *parent =
		lookup(&table->threads, thread_key(fork->parent_pid, fork->parent_tid));
	struct thread *child = lookup(&table->threads, thread_key(fork->pid, fork->tid));

	if (child && (child == parent || (fork->is_synthesized && !child->exit_number)))
		return;
	if (fork->pid == fork->tid && fork->pid != fork->parent_pid) {
		struct process *process = process_add(table, fork->pid);
		const struct process *source = lookup(&table->processes, (u32)fork->parent_pid);

		if (source && !fork->is_synthesized) {
			inherit_mappings(table, process, &source->space);
			set_command_line(&process->program, source->program.command_line);
		}
	}
	child = thread_add(table, fork->pid, fork->tid);
	if (parent && parent->is_named) {
		thread_rename(child, string_copy(parent->task.comm));
		child->is_named = true;
	}
}

static struct object *jit_object(const struct task_table *table, s32 pid)
{
	const struct process *process = lookup(&table->processes, (u32)pid);

	if (!process || !process->space.has_jit)
		return NULL;
	address_space_for_each(mapping, &process->space)
		if (mapping->object->key.kind == OBJECT_ANONYMOUS)
			return mapping->object;
	return NULL;
}

bool task_table_inherited_jit(struct task_table *table, const struct task_record *fork,
			      struct object **child, struct object **parent)
{
	if (fork->pid == fork->parent_pid || fork->pid != fork->tid || fork->is_synthesized)
		return false;
	*child = jit_object(table, fork->pid);
	*parent = jit_object(table, fork->parent_pid);
	return *child && *parent;
}

static void thread_remove(struct task_table *table, s32 pid, s32 tid)
{
	struct thread *thread = lookup(&table->threads, thread_key(pid, tid));

	if (thread) {
		u64_map_remove(&table->threads, thread_key(pid, tid));
		thread_free(table, thread);
	}
}

void task_table_apply_exit(struct task_table *table, const struct task_record *exit)
{
	u64 key = thread_key(exit->pid, exit->tid), *oldest_key;
	struct thread *thread = lookup(&table->threads, key), *oldest;

	if (!thread || thread->exit_number)
		return;
	thread->exit_number = ++table->exit_count;
	oldest_key = &table->exited[table->exit_count % TASK_EXITS_KEPT];
	oldest = lookup(&table->threads, *oldest_key);
	if (oldest && oldest->exit_number &&
	    oldest->exit_number + TASK_EXITS_KEPT == table->exit_count) {
		s32 pid = oldest->task.pid;

		thread_remove(table, pid, oldest->task.tid);
		/* The last samples of a thread may have the tid -1, for which no EXIT comes. */
		thread_remove(table, pid, -1);
	}
	*oldest_key = key;
}

void task_table_for_each(struct task_table *table,
			 void (*visit)(void *context, const struct task *task), void *context)
{
	for (int want_main = 1; want_main >= 0; want_main--) {
		u64_map_for_each(slot, &table->threads) {
			const struct thread *thread = slot->pointer;

			if (!thread->exit_number && thread->task.tid != -1 &&
			    (thread->task.pid == thread->task.tid) == want_main)
				visit(context, &thread->task);
		}
	}
}

struct task *task_table_find(struct task_table *table, s32 pid, s32 tid)
{
	return &thread_find(table, pid, tid)->task;
}

struct address_space *task_table_kernel(struct task_table *table)
{
	return &table->kernel;
}

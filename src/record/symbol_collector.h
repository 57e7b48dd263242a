/*
 * The symbol collector gathers the symbols that are stored in a recording. It notes each address
 * that a sample hits, and has it symbolized on a thread of its own soon after, while the files are
 * still there. It owns that thread and a symbolizer, and holds references to the objects that were
 * hit.
 *
 * Call it from the one thread that owns the tasks. Times are on CLOCK_MONOTONIC.
 */
#pragma once

#include <sprof/base/clock_map.h>
#include <sprof/task/task.h>

struct symbol_collector;

/* An object that the samples of a file touched. */
struct hit_object {
	struct object *object; /* a reference */
	u64 unnamed_samples; /* those whose own address, in this object, has no name */
	struct error *why_unnamed; /* with its remedy; NULL if there are none */
};

/* Zero-initialise. Release it before the table of objects. */
struct collected_symbols {
	byte_vec symbols; /* for the header feature, and for symbolizer_add_stored() */
	VEC(struct hit_object) objects; /* those with the most unnamed samples first */
	u64 unmapped_samples; /* those whose address lay in no known mapping */
};

void collected_symbols_deinit(struct collected_symbols *result);

/* @tasks, whose table of objects is live, must outlive the collector. */
MUST_CHECK struct error *symbol_collector_create(struct task_table *tasks,
						 struct symbol_collector **created);
void symbol_collector_destroy(struct symbol_collector *collector);
DEFINE_AUTO(struct symbol_collector, symbol_collector_destroy)

/* Tells of the @mapping that @map has made, whose object is attached. */
void symbol_collector_note_mapping(struct symbol_collector *collector,
				   const struct mapping *mapping, const struct mmap_record *map);

void symbol_collector_note_fork(struct symbol_collector *collector, const struct task_record *fork);
/* Tells of a sample that is written, with its finished chain if it has one. */
void symbol_collector_note_sample(struct symbol_collector *collector, const struct sample *sample);

/* Sets the thread to work on what it has been told. Call it after each run of records. */
void symbol_collector_tick(struct symbol_collector *collector);

/* Appends the symbols that are new since the last call. Returns false if they must be waited for. */
bool symbol_collector_take_news(struct symbol_collector *collector, const struct clock_map *clock,
				byte_vec *symbols);

/*
 * For a sink that discards its oldest samples. Those since the last of the first call, or since the
 * file began, are a generation. The second forgets the oldest generation.
 */
void symbol_collector_begin_generation(struct symbol_collector *collector);
void symbol_collector_drop_generation(struct symbol_collector *collector);

/*
 * Waits for the addresses that are still pending, and fills @result for the samples
 * since the last call. The collector then starts afresh, for the next file. @clock, which may be
 * NULL, converts the times of JIT code to those of the file.
 */
void symbol_collector_finish(struct symbol_collector *collector, const struct clock_map *clock,
			     struct collected_symbols *result);

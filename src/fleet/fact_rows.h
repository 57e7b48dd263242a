/* Writes facts for the samples table, and applies them when they come back. */
#pragma once

#include <sprof/fleet/batch.h>
#include <sprof/fleet/facts.h>

#define FACT_DIGEST "digest"
#define FACT_DROPPED "dropped_samples"

/* The facts of one row. Zero-initialise. */
struct fact_list {
	byte_vec names;
	u64_vec values;
};

void fact_list_deinit(struct fact_list *list);
void fact_list_add(struct fact_list *list, const char *name, u64 value);
void fact_list_add_event(struct fact_list *list, const struct event_facts *facts);
void fact_list_add_window(struct fact_list *list, const struct batch_plan *plan);
/* Writes the two arrays that end a row. */
void fact_list_put(const struct fact_list *list, byte_vec *row);

void fact_apply_to_event(struct event_facts *facts, const char *name, const struct fact *fact);
void fact_apply_to_host(struct host_facts *facts, const char *name, const struct fact *fact);

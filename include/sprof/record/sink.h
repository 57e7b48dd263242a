/* Where the recorder's finished records go. */
#pragma once

#include <sprof/task/task.h>

/* What is being recorded. The recorder owns all of it. */
struct recording {
	/* As a file describes them: no channels and, unless they are kept, no stack copies. */
	const struct event_description *events;
	u32 event_count;
	struct object_table *objects; /* attached while their processes lived */
	struct task_table *tasks; /* as of the record in hand */
	struct keeper *keeper; /* for a sink that stores symbols */
};

/* Embed it in a sink's own structure. Calls come in time order, and borrow their arguments. */
struct record_sink {
	/* A sample of the event with the index @event. Its chain is whole. */
	struct error *(*sample)(struct record_sink *sink, u32 event, const struct sample *sample);
	/* Any other record, laid out for the first event, after the task table has seen it. */
	struct error *(*record)(struct record_sink *sink, const struct record *record);
};

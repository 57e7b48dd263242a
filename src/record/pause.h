/*
 * record --pause: stacks for a runtime whose frames are in no copy of the stack, without BPF.
 *
 * Reading those frames after a sample would often name the wrong function. So the samples of such a
 * thread only count its time. About a hundred times a second, if it is running, it is stopped with
 * ptrace and read whole, and that stack gets the time. Time that finds no such moment keeps the
 * native stack of its last sample. All calls come from the pipeline's thread.
 */
#pragma once

#include <sprof/collect/collector.h>

struct pauser;
struct pipeline;

/* Both must outlive the pauser. */
NEVER_NULL struct pauser *pauser_create(struct pipeline *pipeline, struct notes *notes);
void pauser_destroy(struct pauser *pauser);

/* Takes the finished @sample of a thread that is to be paused, or else returns false. */
bool pauser_take_sample(struct pauser *pauser, u32 event, const struct sample *sample);
/* Sees each sideband record before it is applied. */
MUST_CHECK struct error *pauser_note_sideband(struct pauser *pauser, const struct collected *next);
/* Call it every 10 ms or more often. */
MUST_CHECK struct error *pauser_run(struct pauser *pauser);
/* Delivers the time that is left, and notes what the pauses cost. */
MUST_CHECK struct error *pauser_finish(struct pauser *pauser);

/*
 * A witness is a real `sprof record` that samples the traced thread's context switches. Each
 * single step ends in one, so the recording holds sprof's stack for that very instruction, made
 * by the whole product: in the kernel by its BPF program, or from the kernel's copy of the stack.
 */
#pragma once

#include <sprof/event/record.h>

#include <stdio.h>

struct witness {
	const char *name;
	const char *options; /* of `sprof record` */
	FILE *recording;
	FILE *said; /* its standard output and error */
	int lifeline; /* it records until this is closed */
	pid_t pid;
};

/* Returns once the program @sprof is sampling the thread @tid. */
void witness_start(struct witness *witness, const char *sprof, pid_t tid);
/* Returns how many stacks it finished in the kernel. */
u64 witness_stop(struct witness *witness);
/* Visits each sample of a witness that has stopped, and then lets go of its recording. */
void witness_read(struct witness *witness,
		  void (*visit)(void *context, const struct sample *sample), void *context);

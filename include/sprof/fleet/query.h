/*
 * Asks a database for samples. The server selects and sums them. Every string of an answer is
 * interned in the query's profile.
 */
#pragma once

#include <sprof/fleet/database.h>
#include <sprof/fleet/facts.h>

/* Which windows to take, and which of their samples. It borrows all that it points to. */
struct selection {
	u64 since, until; /* it takes the windows that start in [since, until), in seconds */
	const char *const *labels; /* a window must have every one */
	size_t label_count;
	/* Lists of names, each NULL to take all. A cgroup stands for those below it too. */
	const struct strpool *hosts, *comms, *cgroups;
};

/* What a sum may leave out. The more it does, the fewer rows the server has to make and send. */
enum query_ignores {
	IGNORE_HOSTS = 1 << 0,
	IGNORE_CGROUPS = 1 << 1,
	IGNORE_THREAD_IDS = 1 << 2,
	IGNORE_ORIGIN = IGNORE_HOSTS | IGNORE_CGROUPS | IGNORE_THREAD_IDS,
};

/* How to name frames, as in struct load_options. */
struct query_names {
	bool no_inline, short_names, lines;
};

struct query {
	struct database *database; /* its settings have been read */
	struct profile *profile;
	struct selection selection;
	u32 ignores;
	struct query_names names;
};

/* The samples that agree in their stored stack, and in all that the query does not ignore. */
struct query_sum {
	u64 stack; /* its id in the database */
	u64 samples, weight;
	str_id host, cgroup; /* 0 if ignored */
	s32 pid, tid; /* -1 if ignored */
	u64 turn; /* orders the names that a thread had; the sums are sorted by it */
};

struct query_stack {
	str_id event, comm;
	enum thread_state state;
	stack_id stack; /* in the profile */
};

/* Zero-initialise. */
struct query_answer {
	VEC(struct host_facts) hosts; /* by name; the lists of comms and cgroups do not apply */
	VEC(struct query_sum) sums;
	VEC(struct query_stack) stacks;
	struct u64_map stack_by_id; /* gives an index into @stacks */
};

void query_answer_deinit(struct query_answer *answer);

/* Fills in the hosts. */
MUST_CHECK struct error *query_facts(const struct query *query, struct query_answer *answer);
/* Fills in the rest, and adds the stacks and their locations to the profile. */
MUST_CHECK struct error *query_samples(const struct query *query, struct query_answer *answer);

/* The starts of the first and the last window of the whole database, or 0 and 0. */
MUST_CHECK struct error *query_extent(struct database *database, u64 *first, u64 *last);
/* Whether a window starts before @time. It stops at the first, and so costs much less. */
MUST_CHECK struct error *query_has_earlier(struct database *database, u64 time, bool *has_earlier);

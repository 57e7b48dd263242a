/* The options of `script` that show records other than samples. */
#pragma once

#include "cli/options/options.h"

#include <sprof/load/detail.h>

struct record_options {
	bool tasks, mappings, switches, namespaces, cgroups, losses, rounds, bpf, text_pokes;
	bool dump;
};

/* Offsets are into struct record_options. */
extern const struct option_spec script_record_options[];

/* The types of record that @options ask for. */
struct record_types record_options_types(const struct record_options *options);

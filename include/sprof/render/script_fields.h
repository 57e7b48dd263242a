/* The fields that `script -F` chooses among. */
#pragma once

#include <sprof/base/error.h>

/* In the order of SCRIPT_FIELD_CHOICES. */
enum script_field {
	FIELD_COMM = 1ULL << 0,
	FIELD_PID = 1ULL << 1,
	FIELD_TID = 1ULL << 2,
	FIELD_CPU = 1ULL << 3,
	FIELD_TIME = 1ULL << 4,
	FIELD_PERIOD = 1ULL << 5,
	FIELD_EVENT = 1ULL << 6,
	FIELD_TRACE = 1ULL << 7,
	FIELD_ADDR = 1ULL << 8,
	FIELD_IP = 1ULL << 9,
	FIELD_SYM = 1ULL << 10,
	FIELD_SYMOFF = 1ULL << 11,
	FIELD_DSO = 1ULL << 12,
	FIELD_SRCLINE = 1ULL << 13,
	FIELD_CGROUP = 1ULL << 14,
	FIELD_DSOFF = 1ULL << 15,
	FIELD_MISC = 1ULL << 16, /* from here on, they need the sample's detail */
	FIELD_TOD = 1ULL << 17,
	FIELD_DATA_SRC = 1ULL << 18,
	FIELD_WEIGHT = 1ULL << 19,
	FIELD_INS_LAT = 1ULL << 20,
	FIELD_RETIRE_LAT = 1ULL << 21,
	FIELD_IREGS = 1ULL << 22,
	FIELD_UREGS = 1ULL << 23,
	FIELD_BRSTACK = 1ULL << 24,
	FIELD_BRSTACKSYM = 1ULL << 25,
	FIELD_BRSTACKOFF = 1ULL << 26,
	FIELD_BRSTACKINSN = 1ULL << 27,
	FIELD_BRSTACKINSNLEN = 1ULL << 28,
	FIELD_BRSTACKDISASM = 1ULL << 29,
	FIELD_BPF_OUTPUT = 1ULL << 30,
	FIELD_INSN = 1ULL << 31,
	FIELD_INSNLEN = 1ULL << 32,
	FIELD_DISASM = 1ULL << 33,
	FIELD_PHYS_ADDR = 1ULL << 34,
	FIELD_DATA_PAGE_SIZE = 1ULL << 35,
	FIELD_CODE_PAGE_SIZE = 1ULL << 36,
	FIELD_SRCCODE = 1ULL << 37,
};

#define SCRIPT_FIELD_CHOICES                                                                     \
	"comm pid tid cpu time period event trace addr ip sym symoff dso srcline cgroup dsoff "  \
	"misc tod data_src weight ins_lat retire_lat iregs uregs brstack brstacksym brstackoff " \
	"brstackinsn brstackinsnlen brstackdisasm bpf-output insn insnlen disasm phys_addr "     \
	"data_page_size code_page_size srccode"

#define DETAIL_FIELDS (~((u64)FIELD_MISC - 1))
#define BLOCK_FIELDS (FIELD_BRSTACKINSN | FIELD_BRSTACKINSNLEN | FIELD_BRSTACKDISASM)
#define BRANCH_FIELDS (FIELD_BRSTACK | FIELD_BRSTACKSYM | FIELD_BRSTACKOFF | BLOCK_FIELDS)
#define INSTRUCTION_FIELDS (FIELD_INSN | FIELD_INSNLEN | FIELD_DISASM)

/* Zeroed, it stands for the defaults, which depend on what each sample has. */
struct field_choice {
	u64 added, removed;
	bool replaces_defaults;
};

/* The kernel's fixed types of event, PERF_TYPE_HARDWARE to PERF_TYPE_BREAKPOINT. */
#define SCRIPT_EVENT_TYPES 6

/* Zero-initialise. */
struct script_fields {
	struct field_choice of_type[SCRIPT_EVENT_TYPES];
	struct field_choice of_others; /* and of all, unless @differ_by_type */
	bool differ_by_type; /* so samples need their detail */
};

/* Takes "comm,time" or, to change the defaults, "+pid,-dso". "sw:" before it names one type. */
MUST_CHECK struct error *script_fields_parse(struct script_fields *fields, const char *text);
/* The fields that were named for any type of event. */
u64 script_fields_named(const struct script_fields *fields);
/* The name of the first of @fields, for the caller to free. */
NEVER_NULL char *script_field_name(u64 fields);

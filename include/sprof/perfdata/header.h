/*
 * The metadata of a perf.data file: its events and feature sections, which the header owns. A
 * finished file stores them before and after its records. A pipe, or an unfinished sprof file, has
 * them among its first records. docs/file-format.md has the layouts.
 */
#pragma once

#include <sprof/base/hash.h>
#include <sprof/event/record.h>
#include <sprof/profile/source.h>

/* Bytes in all features together, and in one record with its payload. */
#define LIMIT_FEATURE_SIZE (256 * MIB)
#define LIMIT_RECORD_SIZE (64 * MIB)
#define LIMIT_EVENTS 16384U
#define LIMIT_EVENT_IDS (4U << 20)
/* Compressed data may expand to LIMIT_FREE_EXPANSION bytes, plus this many times its size. */
#define LIMIT_COMPRESSION_RATIO 4096U
#define LIMIT_FREE_EXPANSION (32 * MIB)

enum perfdata_feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID,
	FEATURE_HOSTNAME,
	FEATURE_OSRELEASE,
	FEATURE_VERSION,
	FEATURE_ARCH,
	FEATURE_NRCPUS,
	FEATURE_CPUDESC,
	FEATURE_CPUID,
	FEATURE_TOTAL_MEM,
	FEATURE_CMDLINE,
	FEATURE_EVENT_DESC,
	FEATURE_CPU_TOPOLOGY,
	FEATURE_NUMA_TOPOLOGY,
	FEATURE_BRANCH_STACK,
	FEATURE_PMU_MAPPINGS,
	FEATURE_GROUP_DESC,
	FEATURE_AUXTRACE,
	FEATURE_STAT,
	FEATURE_CACHE,
	FEATURE_SAMPLE_TIME,
	FEATURE_MEM_TOPOLOGY,
	FEATURE_CLOCKID,
	FEATURE_DIR_FORMAT,
	FEATURE_BPF_PROG_INFO,
	FEATURE_BPF_BTF,
	FEATURE_COMPRESSED,
	FEATURE_CPU_PMU_CAPS,
	FEATURE_CLOCK_DATA,
	FEATURE_HYBRID_TOPOLOGY,
	FEATURE_PMU_CAPS,
	FEATURE_END_OF_KNOWN, /* in a pipe of perf 6.1, an empty feature of this number is last */
	FEATURE_SIMPLEPERF_INFO = 129,
	FEATURE_SPROF = 240,
	FEATURE_EARLY_SYMBOLS, /* only in carriers; each adds a u64 size and that many bytes */
	FEATURE_COUNT = 256,
};

/* Zero-initialise. */
struct perfdata_header {
	bool is_pipe;
	u64 data_offset;
	u64 data_size;
	VEC(struct event_description) events; /* a name is NULL until something gives it */
	struct feature_bytes {
		byte_vec bytes;
		bool is_present;
		bool is_final; /* from the file's table, so no record replaces it */
	} features[FEATURE_COUNT];
	u64 id_count; /* of all events */
	u64 absorbed_size; /* of the features that came in records */
	byte_vec arriving; /* a feature split over records, until its last part comes */
};

void perfdata_header_deinit(struct perfdata_header *header);

/* Appends @header in the form that a merged file stores, and fills an empty one from that. */
void perfdata_header_encode(const struct perfdata_header *header, byte_vec *to);
MUST_CHECK struct error *perfdata_header_decode(struct perfdata_header *header, struct cursor in);

/* Updates @header from @record if that describes an event or a feature. */
MUST_CHECK struct error *perfdata_header_absorb(struct perfdata_header *header,
						const struct record *record);
/* Gives the events the names and ids that the features hold. Some may stay without a name. */
void perfdata_header_name_events(struct perfdata_header *header);

/* The bytes of a feature. The cursor has failed if there is no such feature. */
struct cursor perfdata_feature(const struct perfdata_header *header, enum perfdata_feature feature);
/* The text of a feature that is one string, or "". */
NEVER_NULL const char *perfdata_feature_string(const struct perfdata_header *header,
					       enum perfdata_feature feature);
/* The words of the recorder's command line, each with a space after it, for the caller to free. */
NEVER_NULL char *perfdata_command_line(const struct perfdata_header *header);
/* Sets what turns a sample's time into nanoseconds since 1970, if the recording tells it. */
bool perfdata_clock_offset(const struct perfdata_header *header, u64 *offset);

/* Appends the socket of each CPU, as far as the header tells. */
void perfdata_cpu_sockets(const struct perfdata_header *header, u32_vec *sockets);
/* The number of events in the group that event @leader leads, or 0. */
u32 perfdata_group_size(const struct perfdata_header *header, u32 leader);

struct perfdata_build_id {
	const char *path; /* "[kernel.kallsyms]" for the kernel */
	u8 bytes[20];
	u8 size;
	bool in_kernel;
};

/* Consumes an entry of FEATURE_BUILD_ID. Returns false at the end of @list. */
bool perfdata_next_build_id(struct cursor *list, struct perfdata_build_id *entry);

#define BOOT_ID_SIZE 40

/* The content of FEATURE_SPROF. */
struct perfdata_extras {
	bool is_present; /* sprof wrote the file, so its records are in time order */
	u64 started_at; /* nanoseconds since 1970 */
	u64 finished_at; /* 0 in a recording that was not finished */
	char boot_id[BOOT_ID_SIZE];
	u64 code_address_mask; /* as arch_host_code_address_mask() gave it, or 0 */
	struct profile_quality quality;
	struct cursor symbols; /* points into the header; valid until it absorbs a record */
};

/* Fills @extras as far as it can, also when it fails. */
MUST_CHECK struct error *perfdata_extras_read(const struct perfdata_header *header,
					      struct perfdata_extras *extras);

/* Calls @add for each line of `report --header`, with the flags of struct header_line. */
void perfdata_header_describe(const struct perfdata_header *header, u64 captured_at,
			      void (*add)(void *context, const char *text, bool verbose,
					  bool brief),
			      void *context);

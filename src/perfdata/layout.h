/* The fixed structures of the format, and the codecs that the reader and the writer share. */
#pragma once

#include <sprof/perfdata/writer.h>

#define MAGIC "PERFILE2"
#define MAGIC_SIZE 8U
#define PIPE_HEADER_SIZE 16U
#define HEADER_SIZE sizeof(struct perf_event_header)
/* What perf 6.1 knows of an attribute. It refuses a file with more. */
#define WRITTEN_ATTR_SIZE 128U

struct file_section {
	u64 offset;
	u64 size;
};

struct file_header {
	char magic[MAGIC_SIZE];
	u64 size;
	u64 attr_size; /* of an attribute with the section of its ids */
	struct file_section attrs;
	struct file_section data;
	struct file_section event_types;
	u64 features[FEATURE_COUNT / 64];
};

/*
 * A record that carries part of a feature. perf rejects unknown records and unknown features in a
 * pipe, but skips the obsolete RECORD_EVENT_TYPE, so a carrier has that type.
 */
struct carrier {
	struct perf_event_header header;
	char magic[MAGIC_SIZE];
	u16 feature;
	u16 flags;
	u32 size;
};

#define CARRIER_MAGIC "SPROFEAT"
/* The size of a real RECORD_EVENT_TYPE. perf 7.3 warns of a shorter one. */
#define CARRIER_MIN_SIZE 80U
#define CARRIER_FIRST 1U
#define CARRIER_LAST 2U

#define COMPRESSION_ZSTD 1U
#define CLOCK_DATA_VERSION 1U
#define BUILD_ID_MISC_HAS_SIZE (1U << 15)

static inline void put_header(byte_vec *to, u32 type, u16 misc, size_t size)
{
	struct perf_event_header header = { type, misc, (u16)size };

	vec_append(to, &header, sizeof(header));
}

/* Consumes a length and that many bytes, which hold a string and padding. Gives "" on failure. */
NEVER_NULL const char *feature_string(struct cursor *in);
void feature_put_string(byte_vec *to, const char *text);

/* Consumes an attribute of @size bytes, which may be more or fewer than this build knows. */
void attr_read(struct cursor *in, u64 size, struct perf_event_attr *attr);
/* Appends WRITTEN_ATTR_SIZE bytes. */
void attr_put(byte_vec *to, const struct perf_event_attr *attr);

MUST_CHECK struct error *check_feature_size(u64 size);
MUST_CHECK struct error *check_event_counts(u64 events, u64 ids);

/* Empties the feature, marks it as present, and returns its bytes for filling. */
byte_vec *header_begin_feature(struct perfdata_header *header, enum perfdata_feature feature);
/* Adds an event whose ids are the rest of @ids. */
MUST_CHECK struct error *header_add_event(struct perfdata_header *header,
					  const struct perf_event_attr *attr, struct cursor ids);
/* Names the unnamed events that match an @entry of the obsolete list of event types. */
void header_add_event_type(struct perfdata_header *header, struct cursor entry);

/* Adds the features that describe this machine. */
void host_add_features(struct perfdata_header *header);
void host_boot_id(char id[BOOT_ID_SIZE]);
u64 host_real_time(void);

/* Encodes FEATURE_SPROF. @trailer is NULL until the recording is finished. */
void extras_put(byte_vec *to, u64 started_at, const struct perfdata_trailer *trailer);
MUST_CHECK struct error *extras_parse(struct cursor in, struct perfdata_extras *extras);

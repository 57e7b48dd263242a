/* FEATURE_SPROF: a version, then sections. A reader skips the kinds that it does not know. */
#include "layout.h"

#include <sprof/arch/arch.h>

#define EXTRAS_MAGIC "SPROFEXT"
#define EXTRAS_VERSION 1U
#define SECTION_ALIGNMENT 8U

enum section_kind {
	SECTION_ORIGIN = 1,
	SECTION_QUALITY = 2,
	SECTION_SYMBOLS = 3,
	SECTION_ADDRESSES = 4,
	SECTION_CAUSES = 5,
};

#define QUALITY_KERNEL_EXCLUDED 1U
#define QUALITY_WALKED_IN_BPF 2U

static void put_section(byte_vec *to, enum section_kind kind, const void *data, size_t size)
{
	bytes_put_u64(to, kind);
	bytes_put_u64(to, size);
	vec_append(to, data, size);
	bytes_pad(to, SECTION_ALIGNMENT);
}

static void put_origin(byte_vec *to, u64 started_at, bool is_finished)
{
	AUTO_VEC byte_vec body = { 0 };

	bytes_put_u64(&body, started_at);
	bytes_put_u64(&body, is_finished ? MAX(host_real_time(), 1) : 0);
	host_boot_id((char *)vec_extend(&body, BOOT_ID_SIZE));
	put_section(to, SECTION_ORIGIN, body.data, body.len);
}

static void put_quality(byte_vec *to, const struct profile_quality *quality)
{
	const u64 words[] = {
		(quality->kernel_excluded ? QUALITY_KERNEL_EXCLUDED : 0) |
			(quality->walked_in_bpf ? QUALITY_WALKED_IN_BPF : 0),
		quality->lost_samples,
		quality->throttled_ns,
		quality->throttle_count,
		quality->target_cpu_ns,
		quality->target_kernel_ns,
		quality->skipped_samples,
		quality->others_lost,
	};

	put_section(to, SECTION_QUALITY, words, sizeof(words));
}

static void put_causes(byte_vec *to, const struct profile_quality *quality)
{
	AUTO_VEC byte_vec body = { 0 };

	bytes_put_u64(&body, quality->setup.flags);
	bytes_put_u64(&body, quality->setup.copy_size);
	bytes_put_u64(&body, quality->ended_periods_ns);
	bytes_put_u64(&body, quality->lost_with_room);
	vec_append(&body, quality->cuts, sizeof(quality->cuts));
	put_section(to, SECTION_CAUSES, body.data, body.len);
}

void extras_put(byte_vec *to, u64 started_at, const struct perfdata_trailer *trailer)
{
	u64 code_address_mask = arch_host_code_address_mask();

	vec_append(to, EXTRAS_MAGIC, MAGIC_SIZE);
	bytes_put_u64(to, EXTRAS_VERSION);
	put_origin(to, started_at, trailer);
	put_section(to, SECTION_ADDRESSES, &code_address_mask, sizeof(code_address_mask));
	if (trailer) {
		put_quality(to, &trailer->quality);
		put_causes(to, &trailer->quality);
	}
	if (trailer && trailer->symbols_size)
		put_section(to, SECTION_SYMBOLS, trailer->symbols, trailer->symbols_size);
}

static void parse_origin(struct cursor in, struct perfdata_extras *extras)
{
	extras->started_at = cursor_u64(&in);
	extras->finished_at = cursor_u64(&in);
	cursor_copy(&in, extras->boot_id, BOOT_ID_SIZE);
	extras->boot_id[BOOT_ID_SIZE - 1] = '\0';
}

static void parse_quality(struct cursor in, struct profile_quality *quality)
{
	u64 flags = cursor_u64(&in);

	quality->kernel_excluded = flags & QUALITY_KERNEL_EXCLUDED;
	quality->walked_in_bpf = flags & QUALITY_WALKED_IN_BPF;
	quality->lost_samples = cursor_u64(&in);
	quality->throttled_ns = cursor_u64(&in);
	quality->throttle_count = cursor_u64(&in);
	quality->target_cpu_ns = cursor_u64(&in);
	quality->target_kernel_ns = cursor_u64(&in);
	quality->skipped_samples = cursor_u64(&in);
	quality->others_lost = cursor_u64(&in);
}

static void parse_causes(struct cursor in, struct profile_quality *quality)
{
	quality->setup.flags = (u32)cursor_u64(&in) & ~(u32)SETUP_UNWOUND_BY_READER;
	quality->setup.copy_size = (u32)cursor_u64(&in);
	quality->ended_periods_ns = cursor_u64(&in);
	quality->lost_with_room = cursor_u64(&in);
	for (u32 cause = 0; cause < CUT_CAUSES; cause++)
		quality->cuts[cause] = cursor_u64(&in);
}

struct error *extras_parse(struct cursor in, struct perfdata_extras *extras)
{
	const void *magic = cursor_bytes(&in, MAGIC_SIZE);
	u64 version = cursor_u64(&in);

	/* Another tool may have chosen the same feature number. */
	if (in.failed || !magic || memcmp(magic, EXTRAS_MAGIC, MAGIC_SIZE) != 0)
		return NULL;
	if (version != EXTRAS_VERSION)
		return error_remedy(error_new("they are of version %llu, and this sprof reads %u",
					      version, EXTRAS_VERSION),
				    "read the recording with a newer sprof");
	extras->is_present = true;
	while (in.left) {
		u64 kind = cursor_u64(&in);
		struct cursor section = cursor_split(&in, cursor_u64(&in));

		if (in.failed)
			return error_new("a section is cut short");
		cursor_bytes(&in, MIN(in.left, -section.left % SECTION_ALIGNMENT));
		if (kind == SECTION_ORIGIN)
			parse_origin(section, extras);
		else if (kind == SECTION_QUALITY)
			parse_quality(section, &extras->quality);
		else if (kind == SECTION_CAUSES)
			parse_causes(section, &extras->quality);
		else if (kind == SECTION_SYMBOLS)
			extras->symbols = section;
		else if (kind == SECTION_ADDRESSES)
			extras->code_address_mask = cursor_u64(&section);
	}
	return NULL;
}

struct error *perfdata_extras_read(const struct perfdata_header *header,
				   struct perfdata_extras *extras)
{
	*extras = (struct perfdata_extras){ 0 };
	return extras_parse(perfdata_feature(header, FEATURE_SPROF), extras);
}

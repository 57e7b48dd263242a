#include <sprof/event/chain.h>
#include <sprof/event/own_record.h>

#define TAG_SIZE 8U
/* The size of a real record of this type. perf 7.3 warns of a shorter one. */
#define SMALLEST_RECORD 80U

static const char *const tags[OWN_RECORD_NONE] = {
	[OWN_RECORD_LOCATION] = "SPROFLOC",
	[OWN_RECORD_WAIT] = "SPROFWAI",
	[OWN_RECORD_COMMAND_LINE] = "SPROFCMD",
	[OWN_RECORD_RUN] = "SPROFRUN",
};

enum own_record_kind own_record_identify(const struct record *record, struct cursor *body)
{
	struct cursor in = record_body(record);
	const void *tag = record->type == RECORD_EVENT_TYPE ? cursor_bytes(&in, TAG_SIZE) : NULL;

	for (enum own_record_kind kind = 0; tag && kind < OWN_RECORD_NONE; kind++) {
		if (memcmp(tag, tags[kind], TAG_SIZE) != 0)
			continue;
		if (body)
			*body = in;
		return kind;
	}
	return OWN_RECORD_NONE;
}

size_t own_record_begin(byte_vec *to, enum own_record_kind kind)
{
	size_t start = to->len;

	vec_resize(to, start + sizeof(struct perf_event_header), 0);
	vec_append(to, tags[kind], TAG_SIZE);
	return start;
}

void own_record_end(byte_vec *to, size_t start)
{
	struct perf_event_header header = { RECORD_EVENT_TYPE };

	header.size = (u16)MAX(ALIGN_UP(to->len - start, sizeof(u64)), SMALLEST_RECORD);
	vec_resize(to, start + header.size, 0);
	memcpy(to->data + start, &header, sizeof(header));
}

static void put_waker(byte_vec *to, const struct recorded_waker *waker)
{
	static const u64 mark[] = { CHAIN_TRUNCATION_MARK };
	bool is_cut = waker->chain_length > WAKER_CHAIN_LIMIT;
	size_t kept = is_cut ? WAKER_CHAIN_LIMIT - ARRAY_SIZE(mark) : waker->chain_length;

	bytes_put_u32(to, (u32)waker->pid);
	bytes_put_u32(to, (u32)waker->tid);
	vec_append(to, waker->comm, sizeof(waker->comm));
	bytes_put_u64(to, is_cut ? WAKER_CHAIN_LIMIT : kept);
	vec_append(to, (const u8 *)waker->chain, kept * sizeof(u64));
	if (is_cut)
		vec_append(to, (const u8 *)mark, sizeof(mark));
}

void record_encode_wait(byte_vec *to, const struct wait_record *wait)
{
	size_t start = own_record_begin(to, OWN_RECORD_WAIT);

	bytes_put_u64(to, wait->time);
	bytes_put_u32(to, (u32)wait->tid);
	bytes_put_u32(to, wait->flags);
	bytes_put_u64(to, wait->began);
	bytes_put_u64(to, wait->blocked.longest);
	bytes_put_u64(to, wait->runnable.longest);
	bytes_put_u32(to, wait->blocked.count);
	bytes_put_u32(to, wait->runnable.count);
	if (wait->flags & WAIT_HAS_WAKER)
		put_waker(to, &wait->waker);
	own_record_end(to, start);
}

bool record_decode_wait(struct cursor body, struct wait_record *wait)
{
	struct recorded_waker *waker = &wait->waker;

	*wait = (struct wait_record){ cursor_u64(&body) };
	wait->tid = (s32)cursor_u32(&body);
	wait->flags = cursor_u32(&body);
	wait->began = cursor_u64(&body);
	wait->blocked.longest = cursor_u64(&body);
	wait->runnable.longest = cursor_u64(&body);
	wait->blocked.count = cursor_u32(&body);
	wait->runnable.count = cursor_u32(&body);
	if (!(wait->flags & WAIT_HAS_WAKER))
		return !body.failed;
	waker->pid = (s32)cursor_u32(&body);
	waker->tid = (s32)cursor_u32(&body);
	cursor_copy(&body, waker->comm, sizeof(waker->comm));
	waker->comm[sizeof(waker->comm) - 1] = '\0';
	waker->chain_length = cursor_u64(&body);
	waker->chain = cursor_array(&body, waker->chain_length, sizeof(u64));
	return !body.failed;
}

void record_encode_command_line(byte_vec *to, const struct command_line_record *line)
{
	size_t start = own_record_begin(to, OWN_RECORD_COMMAND_LINE);
	size_t length = strnlen(line->text, COMMAND_LINE_RECORD_LIMIT);

	bytes_put_u32(to, (u32)line->pid);
	vec_append(to, line->text, length);
	bytes_put_string(to, line->text[length] ? "..." : "");
	own_record_end(to, start);
}

bool record_decode_command_line(struct cursor body, struct command_line_record *line)
{
	line->pid = (s32)cursor_u32(&body);
	line->text = cursor_string(&body);
	return !body.failed;
}

void record_encode_run(byte_vec *to, u64 command)
{
	size_t start = own_record_begin(to, OWN_RECORD_RUN);

	bytes_put_u64(to, command);
	own_record_end(to, start);
}

bool record_decode_run(struct cursor body, u64 *command)
{
	*command = cursor_u64(&body);
	return !body.failed && *command;
}

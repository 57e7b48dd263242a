/* The records between the samples, as the --show-*-events options and -D print them. */
#include "details.h"

#include <sprof/base/escape.h>
#include <sprof/task/sideband.h>

#include <sys/mman.h>

#define DUMP_WIDTH 16
#define NAMESPACES_PER_LINE 4
#define POKE_WIDTH 16

static void write_mmap(const struct record *record, const struct mmap_record *map,
		       struct output *out)
{
	output_format(out, " %d/%d: [%#llx(%#llx) @ %#llx", map->pid, map->tid, map->start,
		      map->length, map->file_offset);
	if (record->type == PERF_RECORD_MMAP) {
		output_format(out, "]: %c ", record->misc & PERF_RECORD_MISC_MMAP_DATA ? 'r' : 'x');
		escape_text(out, map->path);
		return;
	}
	if (map->build_id_size) {
		output_string(out, " <");
		for (u8 i = 0; i < map->build_id_size; i++)
			output_format(out, "%02x", map->build_id[i]);
		output_char(out, '>');
	} else {
		output_format(out, " %02x:%02x %llu %llu", map->major, map->minor, map->inode,
			      map->generation);
	}
	output_format(out, "]: %c%c%c%c ", map->protection & PROT_READ ? 'r' : '-',
		      map->protection & PROT_WRITE ? 'w' : '-',
		      map->protection & PROT_EXEC ? 'x' : '-', map->flags & MAP_SHARED ? 's' : 'p');
	escape_text(out, map->path);
}

static void write_sideband(const struct record *record, const struct sideband *sideband,
			   struct output *out)
{
	const struct task_record *task = &sideband->task;
	const struct ksymbol_record *symbol = &sideband->ksymbol;

	switch (sideband->kind) {
	case SIDEBAND_MMAP:
		write_mmap(record, &sideband->mmap, out);
		break;
	case SIDEBAND_COMM:
		output_string(out, sideband->comm.is_exec ? " exec: " : ": ");
		escape_text(out, sideband->comm.comm);
		output_format(out, ":%d/%d", sideband->comm.pid, sideband->comm.tid);
		break;
	case SIDEBAND_FORK:
	case SIDEBAND_EXIT:
		output_format(out, "(%d:%d):(%d:%d)", task->pid, task->tid, task->parent_pid,
			      task->parent_tid);
		break;
	case SIDEBAND_CGROUP:
		output_format(out, " cgroup: %llu ", sideband->cgroup.id);
		escape_text(out, sideband->cgroup.path);
		break;
	case SIDEBAND_KSYMBOL:
		output_format(out, " addr %llx len %u type %u flags 0x%x name ", symbol->address,
			      symbol->length, symbol->type, symbol->is_removal);
		escape_text(out, symbol->name);
		break;
	case SIDEBAND_LOST:
		output_format(out, " lost %llu", sideband->lost.count);
		break;
	default:
		break;
	}
}

static void write_switch(const struct record *record, struct output *out)
{
	bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	bool is_preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	struct cursor body = record_body(record);
	s32 pid = (s32)cursor_u32(&body), tid = (s32)cursor_u32(&body);

	output_format(out, " %-11s", !is_out ? "IN" : is_preempted ? "OUT preempt" : "OUT");
	if (record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		output_format(out, "  %s pid/tid: %5d/%-5d", is_out ? "next" : "prev", pid, tid);
}

static void write_namespaces(struct cursor body, struct output *out)
{
	static const char *const names[] = { "net", "uts", "ipc", "pid", "user", "mnt", "cgroup" };
	s32 pid = (s32)cursor_u32(&body), tid = (s32)cursor_u32(&body);
	u64 count = cursor_u64(&body);

	output_format(out, " %d/%d - nr_namespaces: %llu\n\t\t[", pid, tid, count);
	for (u64 i = 0; i < count && body.left; i++) {
		u64 device = cursor_u64(&body), inode = cursor_u64(&body);

		if (i)
			output_string(out, i % NAMESPACES_PER_LINE ? ", " : ", \n\t\t ");
		output_format(out, "%llu/%s: %llu/%#llx", i,
			      i < ARRAY_SIZE(names) ? names[i] : "UNKNOWN", device, inode);
	}
	output_char(out, ']');
}

static void write_bpf_event(struct cursor body, struct output *out)
{
	u16 type = cursor_u16(&body), flags = cursor_u16(&body);

	output_format(out, " type %u, flags %u, id %u", type, flags, cursor_u32(&body));
}

static void write_poked_bytes(const char *label, struct cursor bytes, struct output *out)
{
	for (size_t i = 0; i < bytes.left; i++) {
		if (i % POKE_WIDTH == 0)
			output_format(out, "\n            %s bytes:", label);
		output_format(out, " %02x", bytes.at[i]);
	}
}

static void write_text_poke(struct cursor body, struct output *out)
{
	u64 address = cursor_u64(&body);
	u16 old_size = cursor_u16(&body), new_size = cursor_u16(&body);

	output_format(out, " %llx  old len %u new len %u", address, old_size, new_size);
	write_poked_bytes("Old", cursor_split(&body, old_size), out);
	write_poked_bytes("New", cursor_split(&body, new_size), out);
}

static void write_sample(const struct sample_detail *detail, struct output *out)
{
	struct sample sample;

	if (!record_decode_sample(&detail->record, &detail->attr, &sample))
		return;
	output_format(out, "(IP, 0x%x): %d/%d: %#llx period: %llu addr: %#llx", sample.misc,
		      sample.origin.pid, sample.origin.tid, sample.ip, sample.period,
		      sample.address);
	if (detail->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		output_format(out, "\n... FP chain: nr:%zu", sample.chain_length);
	for (size_t i = 0; i < sample.chain_length; i++)
		output_format(out, "\n..... %2zu: %016llx", i, (u64)sample.chain[i]);
	if (sample.branches)
		output_format(out, "\n... branch stack: nr:%zu", sample.branch_count);
	for (size_t i = 0; i < sample.branch_count; i++) {
		struct branch branch = sample_branch(&sample, i);

		output_format(out, "\n..... %2zu: %016llx -> %016llx %u cycles %c%c%c%c 0 %s", i,
			      branch.from, branch.to, branch.cycles,
			      branch.is_mispredicted ? 'M' : ' ', branch.is_predicted ? 'P' : ' ',
			      branch.is_abort ? 'A' : ' ', branch.in_transaction ? 'T' : ' ',
			      branch.type);
	}
}

void script_write_record_body(const struct sample_detail *detail, struct output *out)
{
	const struct record *record = &detail->record;
	struct sideband sideband;

	output_format(out, "PERF_RECORD_%s", record_type_name(record->type) ?: "UNKNOWN");
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		write_sample(detail, out);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		write_switch(record, out);
		break;
	case PERF_RECORD_NAMESPACES:
		write_namespaces(record_body(record), out);
		break;
	case PERF_RECORD_BPF_EVENT:
		write_bpf_event(record_body(record), out);
		break;
	case PERF_RECORD_TEXT_POKE:
		write_text_poke(record_body(record), out);
		break;
	default:
		if (sideband_decode(record, &sideband))
			write_sideband(record, &sideband, out);
	}
	output_char(out, '\n');
}

void script_dump_bytes(struct cursor bytes, size_t width, const char *first_margin,
		       const char *margin, struct output *out)
{
	for (size_t at = 0; at < bytes.left; at += width) {
		size_t count = MIN(width, bytes.left - at);

		output_format(out, "%s%04zx:%s", at ? margin : first_margin, at,
			      width == DUMP_WIDTH ? " " : "");
		for (size_t i = 0; i < count; i++)
			output_format(out, " %02x", bytes.at[at + i]);
		output_repeat(out, ' ',
			      (s64)strlen(" ff") * (s64)(width - count) + (s64)strlen("  "));
		for (size_t i = 0; i < width; i++) {
			u8 byte = i < count ? bytes.at[at + i] : ' ';

			output_char(out, (char)(byte >= ' ' && byte <= '~' ? byte : '.'));
		}
		output_char(out, '\n');
	}
}

void script_dump_record(const struct profile_sample *shown, struct output *out)
{
	const struct sample_detail *detail = shown->detail;
	const struct record *record = &detail->record;

	output_format(out, "\n%#llx [%#zx]: event: %u\n.\n. ... raw event: size %zu bytes\n",
		      detail->position, record->size, record->type, record->size);
	script_dump_bytes(cursor_make(record->data, record->size), DUMP_WIDTH, ".  ", ".  ", out);
	output_char(out, '\n');
	if (detail->attr.sample_type & PERF_SAMPLE_CPU)
		output_format(out, "%u ", shown->key.cpu);
	output_format(out, "%llu %#llx [%#zx]: ", shown->time, detail->position, record->size);
	script_write_record_body(detail, out);
}

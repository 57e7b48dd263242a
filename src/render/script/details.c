#include "details.h"

#include <sprof/analysis/data_source.h>
#include <sprof/arch/registers.h>
#include <sprof/base/escape.h>

#include <time.h>

#define MISC_WIDTH 6
#define BPF_OUTPUT_WIDTH 8

/* What each field needs in sample_type, and how to ask the recorder for that. */
static const struct {
	u64 fields, sample_type;
	const char *option;
} needs[] = {
	{ FIELD_DATA_SRC, PERF_SAMPLE_DATA_SRC, "-d" },
	{ FIELD_WEIGHT | FIELD_INS_LAT | FIELD_RETIRE_LAT,
	  PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT, "-W" },
	{ FIELD_IREGS, PERF_SAMPLE_REGS_INTR, "-I" },
	{ FIELD_UREGS, PERF_SAMPLE_REGS_USER, "--user-regs" },
	{ FIELD_PHYS_ADDR, PERF_SAMPLE_PHYS_ADDR, "--phys-data" },
	{ FIELD_DATA_PAGE_SIZE, SAMPLE_DATA_PAGE_SIZE, "--data-page-size" },
	{ FIELD_CODE_PAGE_SIZE, SAMPLE_CODE_PAGE_SIZE, "--code-page-size" },
	{ BLOCK_FIELDS, PERF_SAMPLE_BRANCH_STACK, "-b" },
};

static struct error *not_recorded(const struct details *details, u64 fields, const char *option)
{
	const struct profile *profile = details->profile;
	AUTO_FREE char *name = script_field_name(fields);

	return error_remedy(
		error_new("the samples of %s were recorded without the field %s",
			  profile_text(profile,
				       profile->events.data[details->shown->key.event].name),
			  name),
		"leave it out, or record with %s", option);
}

struct error *details_begin(struct details *details, const struct profile_sample *shown, u64 fields)
{
	const struct profile *profile = details->profile;
	const struct sample_detail *detail = shown->detail;

	details->shown = shown;
	details->source = &profile->sources.data[profile->threads.data[shown->key.thread].source];
	details->fields = fields;
	if (!detail) {
		AUTO_FREE char *name = script_field_name(fields & DETAIL_FIELDS);

		return error_new("the field %s needs a recording, and %s is not one", name,
				 profile_text(profile, details->source->path));
	}
	if (detail->is_record)
		return NULL;
	if (fields & FIELD_TOD && !details->source->has_clock_offset)
		return not_recorded(details, FIELD_TOD, "-k mono");
	for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
		if (fields & needs[i].fields && !(detail->attr.sample_type & needs[i].sample_type))
			return not_recorded(details, fields & needs[i].fields, needs[i].option);
	if (!record_decode_sample(&detail->record, &detail->attr, &details->sample) ||
	    !sample_decode_extras(&details->sample, &detail->attr, &details->extras))
		return error_new("%s has a sample that ends early",
				 profile_text(profile, details->source->path));
	return NULL;
}

static void write_misc(const struct record *record, struct output *out)
{
	static const char *const modes[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
		[PERF_RECORD_MISC_KERNEL] = "K",     [PERF_RECORD_MISC_USER] = "U",
		[PERF_RECORD_MISC_HYPERVISOR] = "H", [PERF_RECORD_MISC_GUEST_KERNEL] = "G",
		[PERF_RECORD_MISC_GUEST_USER] = "g",
	};
	const char *mode = modes[record->misc & PERF_RECORD_MISC_CPUMODE_MASK] ?: "", *flags = "";
	u32 type = record->type;

	if (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2)
		flags = record->misc & PERF_RECORD_MISC_MMAP_DATA ? "M" : "";
	else if (type == PERF_RECORD_COMM)
		flags = record->misc & PERF_RECORD_MISC_COMM_EXEC ? "E" : "";
	else if ((type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE) &&
		 record->misc & PERF_RECORD_MISC_SWITCH_OUT)
		flags = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? "Sp" : "S";
	output_format(out, "%s%-*s", mode, MISC_WIDTH - (int)strlen(mode), flags);
}

static void write_time_of_day(const struct details *details, struct output *out)
{
	u64 ns = details->shown->time + details->source->clock_offset;
	time_t seconds = (time_t)(ns / NSEC_PER_SEC);
	char date[64] = "";
	struct tm parts;

	if (localtime_r(&seconds, &parts))
		strftime(date, sizeof(date), "%F %T", &parts);
	if (details->options->nanoseconds)
		output_format(out, "%s.%09llu ", date, ns % NSEC_PER_SEC);
	else
		output_format(out, "%s.%06llu ", date, ns % NSEC_PER_SEC / NSEC_PER_USEC);
}

void details_write_before_time(const struct details *details, struct output *out)
{
	if (details->fields & FIELD_MISC)
		write_misc(&details->shown->detail->record, out);
	if (details->fields & FIELD_TOD && details->source->has_clock_offset)
		write_time_of_day(details, out);
}

/* As in perf, the column is as wide as its widest value so far. */
static void write_data_source(struct details *details, struct output *out)
{
	CLEANUP(output_deinit) struct output text = output_to_memory();

	output_hex(&text, details->extras.data_source, ADDRESS_WIDTH);
	output_char(&text, ' ');
	data_source_write(&text, details->extras.data_source);
	details->widest_source = MAX(details->widest_source, text.len);
	output_format(out, "%-*s", (int)details->widest_source, output_text(&text));
}

void details_write_before_ip(struct details *details, struct output *out)
{
	if (details->fields & FIELD_DATA_SRC)
		write_data_source(details, out);
	if (details->fields & FIELD_WEIGHT)
		output_decimal(out, details->extras.weight, ADDRESS_WIDTH);
	if (details->fields & FIELD_INS_LAT)
		output_decimal(out, details->extras.instruction_latency, ADDRESS_WIDTH);
	if (details->fields & FIELD_RETIRE_LAT)
		output_decimal(out, details->extras.stage_cycles, ADDRESS_WIDTH);
}

static void write_registers(const struct details *details, struct sample_registers registers,
			    struct output *out)
{
	const char *arch_name = profile_text(details->profile, details->source->arch);
	const struct arch *arch = arch_name[0] ? arch_by_name(arch_name) : arch_host();

	if (!registers.abi || !registers.values)
		return;
	output_format(out, " ABI:%llu ", registers.abi);
	for (u64 rest = registers.mask; rest; rest &= rest - 1) {
		const char *name = arch ? arch_register_name(arch, (u32)__builtin_ctzll(rest)) :
					  NULL;

		output_format(out, "%5s:0x%llx ", name ?: "unknown", (u64)*registers.values++);
	}
}

static void write_bpf_output(const struct details *details, struct output *out)
{
	const struct perf_event_attr *attr = &details->shown->detail->attr;
	const struct sample *sample = &details->sample;
	const char *text = (const char *)sample->raw;
	size_t length;

	if (attr->type != PERF_TYPE_SOFTWARE || attr->config != PERF_COUNT_SW_BPF_OUTPUT ||
	    !sample->raw_size)
		return;
	script_dump_bytes(cursor_make(sample->raw, sample->raw_size), BPF_OUTPUT_WIDTH,
			  "      BPF output: ", "                  ", out);
	length = strnlen(text, sample->raw_size);
	for (size_t i = length; i < sample->raw_size; i++)
		if (text[i])
			return;
	if (length && length < sample->raw_size && escape_is_safe(text, length))
		output_format(out, "      BPF string: \"%s\"\n", text);
}

void details_write_after_ip(const struct details *details, struct output *out)
{
	const struct sample *sample = &details->sample;
	const struct sample_extras *extras = &details->extras;
	u64 fields = details->fields;

	if (fields & FIELD_IREGS)
		write_registers(details, extras->interrupt_registers, out);
	if (fields & FIELD_UREGS)
		write_registers(details,
				(struct sample_registers){ sample->regs_abi, sample->regs_mask,
							   sample->regs },
				out);
	details_write_branches(details, out);
	if (fields & FIELD_BPF_OUTPUT)
		write_bpf_output(details, out);
	details_write_instructions(details, out);
	if (fields & FIELD_PHYS_ADDR)
		output_hex(out, extras->physical_address, ADDRESS_WIDTH);
	if (fields & FIELD_DATA_PAGE_SIZE) {
		output_char(out, ' ');
		page_size_write(out, extras->data_page_size);
	}
	if (fields & FIELD_CODE_PAGE_SIZE) {
		output_char(out, ' ');
		page_size_write(out, extras->code_page_size);
	}
}

/* A line is printed again only after another one. */
void details_write_after_line(struct details *details, struct output *out)
{
	CLEANUP(output_deinit) struct output text = output_to_memory();
	u32 depth, count;
	const location_id *locations =
		profile_stack_locations(details->profile, details->shown->key.stack, &depth);
	const struct profile_frame *frame;

	if (!(details->fields & FIELD_SRCCODE) || !depth)
		return;
	frame = profile_location_frames(details->profile, locations[0], &count);
	if ((frame->file == details->last_line.file && frame->line == details->last_line.line) ||
	    !code_reader_write_line(details->options->code, frame, &text))
		return;
	details->last_line = *frame;
	output_format(out, "|%-8u %s\n", frame->line, output_text(&text));
}

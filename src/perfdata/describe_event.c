#include <sprof/perfdata/describe.h>

#define FLAGS_OFFSET (offsetof(struct perf_event_attr, read_format) + sizeof(u64))

static const char *const sample_bits[] = { "IP",
					   "TID",
					   "TIME",
					   "ADDR",
					   "READ",
					   "CALLCHAIN",
					   "ID",
					   "CPU",
					   "PERIOD",
					   "STREAM_ID",
					   "RAW",
					   "BRANCH_STACK",
					   "REGS_USER",
					   "STACK_USER",
					   "WEIGHT",
					   "DATA_SRC",
					   "IDENTIFIER",
					   "TRANSACTION",
					   "REGS_INTR",
					   "PHYS_ADDR",
					   "AUX",
					   "CGROUP",
					   "DATA_PAGE_SIZE",
					   "CODE_PAGE_SIZE",
					   "WEIGHT_STRUCT",
					   NULL };

/* perf prints IDENTIFIER and REGS_INTR before DATA_SRC and WEIGHT. */
static const u8 sample_order[ARRAY_SIZE(sample_bits) - 1] = { 0,  1,  2,  3,  4,  5,  6,  7,  8,
							      9,  10, 11, 12, 13, 16, 18, 15, 14,
							      17, 19, 20, 21, 22, 23, 24 };

static const char *const read_bits[] = {
	"TOTAL_TIME_ENABLED", "TOTAL_TIME_RUNNING", "ID", "GROUP", "LOST", NULL
};

static const char *const branch_bits[] = {
	"USER",	    "KERNEL",	 "HV",	      "ANY",	  "ANY_CALL",	"ANY_RETURN", "IND_CALL",
	"ABORT_TX", "IN_TX",	 "NO_TX",     "COND",	  "CALL_STACK", "IND_JUMP",   "CALL",
	"NO_FLAGS", "NO_CYCLES", "TYPE_SAVE", "HW_INDEX", "PRIV_SAVE",	"COUNTERS",   NULL
};

/* In the order of their bits. All are one bit wide but precise_ip. */
static const char *const flag_names[] = {
	"disabled",
	"inherit",
	"pinned",
	"exclusive",
	"exclude_user",
	"exclude_kernel",
	"exclude_hv",
	"exclude_idle",
	"mmap",
	"comm",
	"freq",
	"inherit_stat",
	"enable_on_exec",
	"task",
	"watermark",
	"precise_ip",
	"mmap_data",
	"sample_id_all",
	"exclude_host",
	"exclude_guest",
	"exclude_callchain_kernel",
	"exclude_callchain_user",
	"mmap2",
	"comm_exec",
	"use_clockid",
	"context_switch",
	"write_backward",
	"namespaces",
	"ksymbol",
	"bpf_event",
	"aux_output",
	"cgroup",
	"text_poke",
	"build_id",
	"inherit_thread",
	"remove_on_exec",
	"sigtrap",
	"defer_callchain",
	"defer_output",
};

static void write_decimal(struct output *out, const char *name, u64 value)
{
	if (value)
		output_format(out, ", %s = %llu", name, value);
}

static void write_hex(struct output *out, const char *name, u64 value)
{
	if (value)
		output_format(out, ", %s = %#llx", name, value);
}

/* @bits names each bit. @order, which may be NULL, lists them as they are to be printed. */
static void write_bits(struct output *out, const char *name, u64 value, const char *const *bits,
		       const u8 *order)
{
	const char *separator = "";

	if (value)
		output_format(out, ", %s = ", name);
	for (size_t i = 0; bits[i]; i++) {
		size_t bit = order ? order[i] : i;

		if (value >> bit & 1) {
			output_format(out, "%s%s", separator, bits[bit]);
			separator = "|";
		}
	}
}

static void write_flags(struct output *out, const struct perf_event_attr *attr)
{
	u64 flags;

	memcpy(&flags, (const u8 *)attr + FLAGS_OFFSET, sizeof(flags));
	for (size_t i = 0; i < ARRAY_SIZE(flag_names); i++) {
		unsigned int width = strcmp(flag_names[i], "precise_ip") == 0 ? 2 : 1;

		write_decimal(out, flag_names[i], flags & ((1U << width) - 1));
		flags >>= width;
	}
}

static void write_attributes(struct output *out, const struct perf_event_attr *attr)
{
	write_decimal(out, "type", attr->type);
	write_decimal(out, "size", attr->size);
	write_hex(out, "config", attr->config);
	write_decimal(out, "{ sample_period, sample_freq }", attr->sample_period);
	write_bits(out, "sample_type", attr->sample_type, sample_bits, sample_order);
	write_bits(out, "read_format", attr->read_format, read_bits, NULL);
	write_flags(out, attr);
	write_decimal(out, "{ wakeup_events, wakeup_watermark }", attr->wakeup_events);
	write_decimal(out, "bp_type", attr->bp_type);
	write_hex(out, "{ bp_addr, config1 }", attr->config1);
	write_hex(out, "{ bp_len, config2 }", attr->config2);
	write_bits(out, "branch_sample_type", attr->branch_sample_type, branch_bits, NULL);
	write_hex(out, "sample_regs_user", attr->sample_regs_user);
	write_decimal(out, "sample_stack_user", attr->sample_stack_user);
	write_decimal(out, "clockid", (u32)attr->clockid);
	write_hex(out, "sample_regs_intr", attr->sample_regs_intr);
	write_decimal(out, "aux_watermark", attr->aux_watermark);
	write_decimal(out, "sample_max_stack", attr->sample_max_stack);
	write_decimal(out, "aux_sample_size", attr->aux_sample_size);
}

void describe_event(struct output *out, const struct event_description *event)
{
	output_format(out, "name = %s, ", event->name ?: "");
	for (size_t i = 0; i < event->ids.len; i++)
		output_format(out, "%s%llu", i ? ", " : ", id = { ", event->ids.data[i]);
	output_string(out, event->ids.len ? " }" : "");
	write_attributes(out, &event->attr);
}

void describe_event_briefly(struct output *out, const struct event_description *event)
{
	CLEANUP(output_deinit) struct output fields = output_to_memory();
	const char *at;

	write_attributes(&fields, &event->attr);
	at = output_text(&fields) + (fields.len ? strlen(",") : 0);
	output_format(out, "%s:", event->name ?: "");
	for (const char *equals; (equals = strstr(at, " = ")); at = equals + strlen(" = "))
		output_format(out, "%.*s: ", (int)(equals - at), at);
	output_string(out, at);
}

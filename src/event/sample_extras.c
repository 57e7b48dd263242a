#include <sprof/event/sample_extras.h>

/* The layout of the flags in struct perf_branch_entry. Older kernel headers lack the later ones. */
#define FLAG_MISPREDICTED (1U << 0)
#define FLAG_PREDICTED (1U << 1)
#define FLAG_IN_TRANSACTION (1U << 2)
#define FLAG_ABORT (1U << 3)
#define CYCLES_SHIFT 4
#define TYPE_SHIFT 20
#define EXTENDED_TYPE_SHIFT 26
#define TYPE_MASK 0xfU
#define TYPE_IS_EXTENDED 15

static const char *branch_type(u64 flags)
{
	static const char *const types[TYPE_IS_EXTENDED] = {
		"",	  "COND",      "UNCOND",   "IND",  "CALL", "IND_CALL", "RET",	"SYSCALL",
		"SYSRET", "COND_CALL", "COND_RET", "ERET", "IRQ",  "SERROR",   "NO_TX",
	};
	static const char *const extended_types[] = {
		"FAULT_ALGN", "FAULT_DATA", "FAULT_INST", "ARCH_1",
		"ARCH_2",     "ARCH_3",	    "ARCH_4",	  "ARCH_5",
	};
	u64 type = flags >> TYPE_SHIFT & TYPE_MASK;

	if (type != TYPE_IS_EXTENDED)
		return types[type];
	type = flags >> EXTENDED_TYPE_SHIFT & TYPE_MASK;
	return type < ARRAY_SIZE(extended_types) ? extended_types[type] : "";
}

struct branch sample_branch(const struct sample *sample, size_t index)
{
	const unaligned_u64 *entry = sample->branches + index * BRANCH_ENTRY_WORDS;
	u64 flags = entry[2];

	return (struct branch){
		.from = entry[0],
		.to = entry[1],
		.is_mispredicted = flags & FLAG_MISPREDICTED,
		.is_predicted = flags & FLAG_PREDICTED,
		.in_transaction = flags & FLAG_IN_TRANSACTION,
		.is_abort = flags & FLAG_ABORT,
		.cycles = (u16)(flags >> CYCLES_SHIFT),
		.type = branch_type(flags),
	};
}

static u64 word_if(struct cursor *in, u64 present)
{
	return present ? cursor_u64(in) : 0;
}

static struct sample_registers read_registers(struct cursor *in, u64 mask)
{
	u64 abi = cursor_u64(in);
	const unaligned_u64 *values =
		abi ? cursor_array(in, (u64)__builtin_popcountll(mask), sizeof(u64)) : NULL;

	return values ? (struct sample_registers){ abi, mask, values } :
			(struct sample_registers){ 0 };
}

bool sample_decode_extras(const struct sample *sample, const struct perf_event_attr *attr,
			  struct sample_extras *extras)
{
	struct cursor in = cursor_make(sample->extras, sample->extras_size);
	u64 type = attr->sample_type;

	*extras = (struct sample_extras){ 0 };
	if (type & SAMPLE_WEIGHT_STRUCT) {
		extras->weight = cursor_u32(&in);
		extras->instruction_latency = cursor_u16(&in);
		extras->stage_cycles = cursor_u16(&in);
	} else {
		extras->weight = word_if(&in, type & PERF_SAMPLE_WEIGHT);
	}
	extras->data_source = word_if(&in, type & PERF_SAMPLE_DATA_SRC);
	extras->transaction = word_if(&in, type & PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		extras->interrupt_registers = read_registers(&in, attr->sample_regs_intr);
	extras->physical_address = word_if(&in, type & PERF_SAMPLE_PHYS_ADDR);
	extras->cgroup = word_if(&in, type & PERF_SAMPLE_CGROUP);
	extras->data_page_size = word_if(&in, type & SAMPLE_DATA_PAGE_SIZE);
	extras->code_page_size = word_if(&in, type & SAMPLE_CODE_PAGE_SIZE);
	return !in.failed;
}

#include <sprof/analysis/data_source.h>

/* The layout of union perf_mem_data_src. Older kernel headers lack the later fields. */
#define BITS(shift, count) (((1ULL << (count)) - 1) << (shift))
#define OPERATION BITS(0, 5)
#define LEVEL BITS(5, 14)
#define SNOOP BITS(19, 5)
#define LOCK BITS(24, 2)
#define TLB BITS(26, 7)
#define LEVEL_NUMBER BITS(33, 4)
#define REMOTE BITS(37, 1)
#define MORE_SNOOP BITS(38, 2)
#define BLOCK BITS(40, 3)
#define HOPS BITS(43, 3)

/* Within a field. The last two are of the level and the TLB only. */
#define NOT_AVAILABLE 1U
#define HIT 2U
#define MISS 4U

#define NO_VALUE "N/A"

static u64 field(u64 source, u64 mask)
{
	return (source & mask) >> __builtin_ctzll(mask);
}

u64 data_source_part(u64 source, enum source_part part)
{
	static const u64 masks[SOURCE_PART_COUNT] = {
		[SOURCE_OPERATION] = OPERATION,
		[SOURCE_LEVEL] = LEVEL | LEVEL_NUMBER | REMOTE | HOPS,
		[SOURCE_SNOOP] = SNOOP | MORE_SNOOP,
		[SOURCE_TLB] = TLB,
		[SOURCE_LOCK] = LOCK,
		[SOURCE_BLOCK] = BLOCK,
	};

	return source & masks[part];
}

/* @names has an entry for each bit, which is NULL to skip it. Returns whether it wrote any. */
static bool write_choices(struct output *out, u64 bits, const char *const *names)
{
	bool has_written = false;

	for (; bits; bits >>= 1, names++) {
		if (bits & 1 && *names) {
			output_format(out, "%s%s", has_written ? " or " : "", *names);
			has_written = true;
		}
	}
	return has_written;
}

static void write_outcome(struct output *out, bool has_place, u64 bits)
{
	output_format(out, "%s%s%s", has_place ? "" : NO_VALUE, bits & HIT ? " hit" : "",
		      bits & MISS ? " miss" : "");
}

/* The kernel has an old bit for each level and a newer number, and may give both. */
static void write_level(struct output *out, u64 source)
{
	static const char *const levels[] = {
		NO_VALUE,
		NULL,
		NULL,
		"L1",
		"LFB/MAB",
		"L2",
		"L3",
		"Local RAM",
		"Remote RAM (1 hop)",
		"Remote RAM (2 hops)",
		"Remote Cache (1 hop)",
		"Remote Cache (2 hops)",
		"I/O",
		"Uncached",
	};
	static const char *const numbered[] = {
		"",	"L1",	    "L2",  "L3",  "L4",	       "L2 MHB",  "Memory-side Cache",
		"L0",	"Uncached", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM",
		"PMEM", NO_VALUE,
	};
	static const char *const distances[] = {
		"", "core, same node ", "node, same socket ", "socket, same board ", "board ",
	};
	u64 number = field(source, LEVEL_NUMBER), hops = field(source, HOPS);
	bool has_place;

	output_format(out, "%s%s", source & REMOTE ? "Remote " : "",
		      hops < ARRAY_SIZE(distances) ? distances[hops] : "");
	has_place = !hops && write_choices(out, field(source, LEVEL), levels);
	output_format(out, "%s%s", has_place && number ? " or " : "", numbered[number]);
	write_outcome(out, has_place || number, field(source, LEVEL));
}

void data_source_write_part(struct output *out, u64 source, enum source_part part)
{
	static const char *const operations[] = { NO_VALUE, "LOAD", "STORE", "PFETCH", "EXEC" };
	static const char *const snoops[] = {
		NO_VALUE, "None", "Hit", "Miss", "HitM", "Fwd", "Peer"
	};
	static const char *const tlbs[] = { NO_VALUE, NULL, NULL, "L1", "L2", "Walker", "Fault" };
	static const char *const locks[] = { "No", NO_VALUE, "Yes", NO_VALUE };
	static const char *const blocks[] = { (" " NO_VALUE), " Data", " Addr", " Data Addr" };
	u64 snoop = field(source, SNOOP) | field(source, MORE_SNOOP) << __builtin_popcountll(SNOOP);
	u64 block = field(source, BLOCK);

	switch (part) {
	case SOURCE_OPERATION:
		output_string(out, source & OPERATION ? operations[__builtin_ctzll(source)] : "No");
		break;
	case SOURCE_LEVEL:
		write_level(out, source);
		break;
	case SOURCE_SNOOP:
		write_outcome(out, write_choices(out, snoop, snoops), 0);
		break;
	case SOURCE_TLB:
		write_outcome(out, write_choices(out, field(source, TLB), tlbs),
			      field(source, TLB));
		break;
	case SOURCE_LOCK:
		output_string(out, locks[field(source, LOCK)]);
		break;
	default:
		output_string(out, blocks[block & NOT_AVAILABLE ? 0 : block >> 1]);
	}
}

void data_source_write(struct output *out, u64 source)
{
	static const char *const labels[SOURCE_PART_COUNT] = { "OP",  "LVL", "SNP",
							       "TLB", "LCK", "BLK" };

	for (enum source_part part = 0; part < SOURCE_PART_COUNT; part++) {
		output_format(out, "|%s ", labels[part]);
		data_source_write_part(out, source, part);
	}
}

void page_size_write(struct output *out, u64 size)
{
	const char *unit = "BKMG";

	for (; size >= KIB && unit[1]; unit++)
		size /= KIB;
	if (size)
		output_format(out, "%llu%c", size, *unit);
	else
		output_string(out, NO_VALUE);
}

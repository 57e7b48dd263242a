/* The fields of `script` that list a branch stack, and the instructions that ran. */
#include "details.h"

#include <sprof/analysis/names.h>

#define BRANCH_TEXT_WIDTH 30
/* The bytes between two branches. A longer block means that a branch was not recorded. */
#define LONGEST_BLOCK (16 * KIB)

static void write_symbol(const struct profile *profile, location_id id, struct output *out)
{
	const struct profile_function *function =
		&profile->functions.data[profile_location_function(profile, id)];

	if (function->flags & FUNCTION_UNNAMED && !function->size)
		output_string(out, NAME_UNKNOWN);
	else
		output_format(out, "%s+0x%llx", profile_text(profile, function->name),
			      profile->locations.data[id].offset - function->start);
}

/* @end counts the sources and targets of all the branches in turn. */
static void write_end(const struct details *details, u64 form, size_t end, u64 address,
		      struct output *out)
{
	const struct profile *profile = details->profile;
	const location_id *ends = details->shown->detail->branch_ends;
	const struct profile_object *object;

	if (form == FIELD_BRSTACKSYM) {
		write_symbol(profile, ends[end], out);
	} else {
		output_string(out, "0x");
		output_hex(out,
			   form == FIELD_BRSTACK ? address :
						   profile->locations.data[ends[end]].offset,
			   0);
	}
	if (details->fields & FIELD_DSO) {
		object = &profile->objects.data[profile->locations.data[ends[end]].object];
		output_format(out, "(%s)", profile_text(profile, object->path ?: object->name));
	}
	output_char(out, '/');
}

void details_write_branches(const struct details *details, struct output *out)
{
	u64 forms = details->fields & (FIELD_BRSTACK | FIELD_BRSTACKSYM | FIELD_BRSTACKOFF);
	u64 form = forms & -forms; /* as in perf, only the first is printed */

	for (size_t i = 0; form && i < details->sample.branch_count; i++) {
		struct branch branch = sample_branch(&details->sample, i);

		output_repeat(out, ' ', form != FIELD_BRSTACKSYM);
		write_end(details, form, 2 * i, branch.from, out);
		write_end(details, form, 2 * i + 1, branch.to, out);
		output_string(out, branch.is_predicted	  ? "P/" :
				   branch.is_mispredicted ? "M/" :
							    "-/");
		output_string(out, branch.in_transaction ? "X/" : "-/");
		output_string(out, branch.is_abort ? "A/" : "-/");
		output_decimal(out, branch.cycles, 0);
		output_char(out, '/');
		output_string(out, branch.type);
		output_char(out, ' ');
	}
}

static void write_bytes(const struct code_instruction *instruction, struct output *out)
{
	output_string(out, "insn:");
	for (u32 i = 0; i < instruction->size; i++)
		output_format(out, " %02x", instruction->bytes[i]);
}

static void write_assembly(const struct code_instruction *instruction, struct output *out)
{
	output_format(out, "%s%s%s", instruction->mnemonic, *instruction->operands ? " " : "",
		      instruction->operands);
}

/* Lists the instructions that one sample's branches say have run, oldest first. */
struct listing {
	const struct details *details;
	struct output *out;
	function_id function; /* of the last label */
	u64 cycles;
};

static void write_label(struct listing *listing, location_id location)
{
	const struct profile *profile = listing->details->profile;
	function_id id = profile_location_function(profile, location);
	const struct profile_function *function = &profile->functions.data[id];
	u64 offset = profile->locations.data[location].offset - function->start;

	if (id == listing->function || !function->size)
		return;
	listing->function = id;
	output_format(listing->out, "\t%s", profile_text(profile, function->name));
	if (offset)
		output_format(listing->out, "+%llu", offset);
	output_string(listing->out, ":\n");
}

/* @count is the number of instructions since the branch before, or 0 if that is not known. */
static void write_outcome(struct listing *listing, const struct branch *branch, u32 count)
{
	output_format(listing->out, "#%s%s%s%s", branch->is_predicted ? " PRED" : "",
		      branch->is_mispredicted ? " MISPRED" : "",
		      branch->in_transaction ? " INTX" : "", branch->is_abort ? " ABORT" : "");
	if (!branch->cycles)
		return;
	listing->cycles += branch->cycles;
	output_format(listing->out, " %u cycles [%llu]", branch->cycles, listing->cycles);
	if (count)
		output_format(listing->out, " %.2f IPC", (double)count / branch->cycles);
}

static void write_instruction(struct listing *listing, u64 address,
			      const struct code_instruction *instruction,
			      const struct branch *branch, u32 count)
{
	CLEANUP(output_deinit) struct output text = output_to_memory();
	u64 fields = listing->details->fields;

	if (fields & FIELD_BRSTACKDISASM) {
		write_assembly(instruction, &text);
	} else {
		write_bytes(instruction, &text);
		output_char(&text, ' ');
	}
	output_format(listing->out, "\t%016llx\t%-*s", address, branch ? BRANCH_TEXT_WIDTH : 0,
		      output_text(&text));
	if (fields & FIELD_BRSTACKINSNLEN)
		output_format(listing->out, "\tilen: %u", instruction->size);
	if (branch) {
		output_char(listing->out, '\t');
		write_outcome(listing, branch, count);
	}
	output_char(listing->out, '\n');
}

/* Lists from @start, which is at @location, up to @last. That is the source of @branch, if any. */
static void write_block(struct listing *listing, location_id location, u64 start, u64 last,
			const struct branch *branch, bool is_whole)
{
	struct code_instruction instruction;
	u32 count = 0;

	write_label(listing, location);
	for (u64 at = start; at <= last && last - start < LONGEST_BLOCK; at += instruction.size) {
		if (!code_reader_decode(listing->details->options->code, location, start,
					at - start, &instruction))
			break;
		count += is_whole;
		write_instruction(listing, at, &instruction, at == last ? branch : NULL, count);
		if (at == last)
			return;
	}
	output_format(listing->out, "\tcannot follow the code from %llx to %llx\n", start, last);
}

static void write_blocks(const struct details *details, struct output *out)
{
	const struct sample *sample = &details->sample;
	const location_id *ends = details->shown->detail->branch_ends;
	struct listing listing = { details, out, NO_ID };
	u64 limit = details->options->max_blocks;
	size_t i = limit && limit < sample->branch_count ? limit : sample->branch_count - 1;
	struct branch branch = sample_branch(sample, i);

	output_char(out, '\n');
	write_block(&listing, ends[2 * i], branch.from, branch.from, &branch, false);
	for (; i; i--) {
		u64 start = branch.to;

		branch = sample_branch(sample, i - 1);
		if (branch.from || branch.to)
			write_block(&listing, ends[2 * i + 1], start, branch.from, &branch, true);
	}
	/* The sampled instruction may be the last branch itself. */
	if (branch.from != sample->ip && !branch.is_abort)
		write_block(&listing, ends[1], branch.to, sample->ip, NULL, false);
}

void details_write_instructions(const struct details *details, struct output *out)
{
	u32 depth;
	const location_id *locations =
		profile_stack_locations(details->profile, details->shown->key.stack, &depth);
	struct code_instruction instruction;

	if (details->fields & INSTRUCTION_FIELDS && depth &&
	    code_reader_decode(details->options->code, locations[0], details->sample.ip, 0,
			       &instruction)) {
		if (details->fields & FIELD_INSNLEN)
			output_format(out, " ilen: %u", instruction.size);
		if (details->fields & FIELD_INSN) {
			output_char(out, ' ');
			write_bytes(&instruction, out);
		}
		if (details->fields & FIELD_DISASM) {
			output_string(out, "\t\t");
			write_assembly(&instruction, out);
		}
	}
	if (details->fields & BLOCK_FIELDS && details->sample.branch_count)
		write_blocks(details, out);
}

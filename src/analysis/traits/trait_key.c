#include "trait_key.h"

#include <sprof/analysis/data_source.h>
#include <sprof/analysis/names.h>
#include <sprof/event/chain.h>

#include <strings.h>

#define ADDRESS_DIGITS 16
#define CACHE_LINE_SIZE 64U
#define NO_PARENT "[other]"
#define TRANSACTION_CODE_SHIFT 32

/* How a trait's value is grouped and written. */
enum form {
	FORM_NUMBER,
	FORM_SUM, /* the number, times the samples that have it */
	FORM_CYCLES,
	FORM_SOCKET,
	FORM_STRING,
	FORM_HEX,
	FORM_DATA_ADDRESS,
	FORM_CACHE_LINE,
	FORM_PAGE_SIZE,
	FORM_TRANSACTION,
	FORM_PREDICTION,
	FORM_MARK, /* a letter if it is set, and otherwise a dot */
	FORM_SOURCE, /* a part of the data source */
	FORM_OBJECT, /* this and the rest are of a location */
	FORM_SYMBOL,
	FORM_LINE,
	FORM_CODE_ADDRESS,
};

#define KEY(key) [(key)-SORT_PARENT]

static const struct trait_key {
	const char *name, *title;
	enum trait trait;
	enum form form;
	int detail; /* the letter of FORM_MARK, or the part of FORM_SOURCE */
} trait_keys[SORT_DSO - SORT_PARENT] = {
	KEY(SORT_PARENT) = { "parent", "Parent symbol", TRAIT_PARENT, FORM_STRING },
	KEY(SORT_SOCKET) = { "socket", "Socket", TRAIT_SOCKET, FORM_SOCKET },
	KEY(SORT_TRACE) = { "trace", "Trace output", TRAIT_TRACE, FORM_STRING },
	KEY(SORT_ADDRESS) = { "addr", "Address", TRAIT_IP, FORM_HEX },
	KEY(SORT_LOCAL_WEIGHT) = { "local_weight", "Local Weight", TRAIT_WEIGHT, FORM_NUMBER },
	KEY(SORT_WEIGHT) = { "weight", "Weight", TRAIT_WEIGHT, FORM_SUM },
	KEY(SORT_LOCAL_LATENCY) = { "local_ins_lat", "Local INSTR Latency",
				    TRAIT_INSTRUCTION_LATENCY, FORM_NUMBER },
	KEY(SORT_LATENCY) = { "ins_lat", "INSTR Latency", TRAIT_INSTRUCTION_LATENCY, FORM_SUM },
	KEY(SORT_LOCAL_STAGE) = { "local_p_stage_cyc", "Local Pipeline Stage Cycle",
				  TRAIT_STAGE_CYCLES, FORM_NUMBER },
	KEY(SORT_STAGE) = { "p_stage_cyc", "Pipeline Stage Cycle", TRAIT_STAGE_CYCLES, FORM_SUM },
	KEY(SORT_TRANSACTION) = { "transaction", "Transaction", TRAIT_TRANSACTION,
				  FORM_TRANSACTION },
	KEY(SORT_CODE_PAGE_SIZE) = { "code_page_size", "Code Page Size", TRAIT_CODE_PAGE_SIZE,
				     FORM_PAGE_SIZE },
	KEY(SORT_DATA_PAGE_SIZE) = { "data_page_size", "Data Page Size", TRAIT_DATA_PAGE_SIZE,
				     FORM_PAGE_SIZE },
	KEY(SORT_DATA_ADDRESS) = { "symbol_daddr", "Data Symbol", TRAIT_DATA_ADDRESS,
				   FORM_DATA_ADDRESS },
	KEY(SORT_CACHE_LINE) = { "dcacheline", "Data Cacheline", TRAIT_DATA_ADDRESS,
				 FORM_CACHE_LINE },
	KEY(SORT_PHYSICAL_ADDRESS) = { "phys_daddr", "Data Physical Address",
				       TRAIT_PHYSICAL_ADDRESS, FORM_DATA_ADDRESS },
	KEY(SORT_OPERATION) = { "op", "Memory operation", TRAIT_DATA_SOURCE, FORM_SOURCE,
				SOURCE_OPERATION },
	KEY(SORT_MEMORY) = { "mem", "Memory access", TRAIT_DATA_SOURCE, FORM_SOURCE, SOURCE_LEVEL },
	KEY(SORT_SNOOP) = { "snoop", "Snoop", TRAIT_DATA_SOURCE, FORM_SOURCE, SOURCE_SNOOP },
	KEY(SORT_TLB) = { "tlb", "TLB access", TRAIT_DATA_SOURCE, FORM_SOURCE, SOURCE_TLB },
	KEY(SORT_LOCKED) = { "locked", "Locked", TRAIT_DATA_SOURCE, FORM_SOURCE, SOURCE_LOCK },
	KEY(SORT_BLOCKED) = { "blocked", "Blocked", TRAIT_DATA_SOURCE, FORM_SOURCE, SOURCE_BLOCK },
	KEY(SORT_DSO_FROM) = { "dso_from", "Source Shared Object", TRAIT_FROM, FORM_OBJECT },
	KEY(SORT_DSO_TO) = { "dso_to", "Target Shared Object", TRAIT_TO, FORM_OBJECT },
	KEY(SORT_SYMBOL_FROM) = { "symbol_from", "Source Symbol", TRAIT_FROM, FORM_SYMBOL },
	KEY(SORT_SYMBOL_TO) = { "symbol_to", "Target Symbol", TRAIT_TO, FORM_SYMBOL },
	KEY(SORT_SRCLINE_FROM) = { "srcline_from", "From Source:Line", TRAIT_FROM, FORM_LINE },
	KEY(SORT_SRCLINE_TO) = { "srcline_to", "To Source:Line", TRAIT_TO, FORM_LINE },
	KEY(SORT_ADDRESS_FROM) = { "addr_from", "Source Address", TRAIT_FROM, FORM_CODE_ADDRESS },
	KEY(SORT_ADDRESS_TO) = { "addr_to", "Target Address", TRAIT_TO, FORM_CODE_ADDRESS },
	KEY(SORT_MISPREDICT) = { "mispredict", "Branch Mispredicted", TRAIT_PREDICTION,
				 FORM_PREDICTION },
	KEY(SORT_ABORT) = { "abort", "Transaction abort", TRAIT_ABORT, FORM_MARK, 'A' },
	KEY(SORT_IN_TRANSACTION) = { "in_tx", "Branch in transaction", TRAIT_IN_TRANSACTION,
				     FORM_MARK, 'T' },
	KEY(SORT_CYCLES) = { "cycles", "Basic Block Cycles", TRAIT_CYCLES, FORM_CYCLES },
};

static const struct trait_key *describe(enum sort_key key)
{
	return &trait_keys[key - SORT_PARENT];
}

enum sort_key trait_key_find(const char *word)
{
	for (enum sort_key key = SORT_PARENT; key < SORT_DSO; key++)
		if (strncasecmp(describe(key)->name, word, strlen(word)) == 0)
			return key;
	return SORT_KEY_COUNT;
}

const char *trait_key_name(enum sort_key key)
{
	return describe(key)->name;
}

const char *trait_key_title(enum sort_key key)
{
	return describe(key)->title;
}

u32 sort_keys_traits(const struct sort_keys *keys)
{
	u32 traits = 0;

	for (u32 i = 0; i < keys->count; i++)
		if (sort_key_is_of_traits(keys->list[i]))
			traits |= TRAIT_BIT(describe(keys->list[i])->trait);
	/* An address of data is shown with the privilege level that it was used at. */
	if (traits & (TRAIT_BIT(TRAIT_DATA_ADDRESS) | TRAIT_BIT(TRAIT_PHYSICAL_ADDRESS)))
		traits |= TRAIT_BIT(TRAIT_MODE);
	return traits & ~TRAIT_BIT(TRAIT_PARENT);
}

struct error *traits_check_recorded(const struct profile *profile, u32 traits)
{
	static const struct {
		u32 traits;
		const char *what, *option;
	} origins[] = {
		{ BRANCH_TRAITS, "branch stacks", "-b" },
		{ TRAIT_BIT(TRAIT_SOCKET), "CPU numbers", "--sample-cpu" },
		{ TRAIT_BIT(TRAIT_TRACE), "fields of a tracepoint", "-e and a tracepoint" },
		{ TRAIT_BIT(TRAIT_DATA_SOURCE) | TRAIT_BIT(TRAIT_DATA_ADDRESS), "memory accesses",
		  "-d" },
		{ TRAIT_BIT(TRAIT_WEIGHT), "weights", "-W" },
		{ TRAIT_BIT(TRAIT_TRANSACTION), "transactions", "--transaction" },
		{ TRAIT_BIT(TRAIT_PHYSICAL_ADDRESS), "physical addresses", "--phys-data" },
		{ TRAIT_BIT(TRAIT_DATA_PAGE_SIZE), "sizes of data pages", "--data-page-size" },
		{ TRAIT_BIT(TRAIT_CODE_PAGE_SIZE), "sizes of code pages", "--code-page-size" },
	};

	vec_for_each(source, &profile->sources)
		if (traits && source->kind != SOURCE_RECORDING && source->kind != SOURCE_STREAM)
			return error_new("%s holds only stacks, and this report needs a recording",
					 profile_text(profile, source->path));
	vec_for_each(event, &profile->events)
		traits &= ~event->recorded_traits;
	for (size_t i = 0; i < ARRAY_SIZE(origins); i++)
		if (traits & origins[i].traits)
			return error_remedy(error_new("the samples have no %s", origins[i].what),
					    "record with %s", origins[i].option);
	return NULL;
}

/* The end of a branch. */
struct place {
	const struct profile_location *location;
	const struct profile_object *object;
	const struct profile_frame *frame; /* the innermost */
	function_id function_id; /* the outermost */
	const struct profile_function *function;
};

static struct place find_place(const struct profile *profile, u64 id)
{
	const struct profile_location *location = &profile->locations.data[id];
	function_id function = profile_location_function(profile, (location_id)id);

	return (struct place){ location, &profile->objects.data[location->object],
			       &profile->frames.data[location->first_frame], function,
			       &profile->functions.data[function] };
}

u64 trait_key_value(const struct profile *profile, const u32 *functions,
		    const struct bucket_key *bucket, enum sort_key key)
{
	const struct trait_key *about = describe(key);
	u64 value = profile_trait(profile, bucket, about->trait);
	struct place place;

	if (about->form == FORM_CACHE_LINE)
		return value - value % CACHE_LINE_SIZE;
	if (about->form == FORM_SOURCE)
		return data_source_part(value, (enum source_part)about->detail);
	if (about->form < FORM_OBJECT || about->form == FORM_CODE_ADDRESS)
		return value;
	place = find_place(profile, value);
	if (about->form == FORM_OBJECT)
		return place.object->name;
	if (about->form == FORM_LINE && place.frame->file)
		return (u64)place.frame->file << 32 | place.frame->line;
	return functions ? functions[place.function_id] : place.function_id;
}

static int compare_texts(const struct profile *profile, u64 left, u64 right)
{
	return strcmp(profile_text(profile, (str_id)left), profile_text(profile, (str_id)right));
}

int trait_key_compare(const struct profile *profile, enum sort_key key,
		      const struct bucket_key *left, const struct bucket_key *right)
{
	const struct trait_key *about = describe(key);
	u64 a = profile_trait(profile, left, about->trait),
	    b = profile_trait(profile, right, about->trait);
	struct place first, second;

	if (about->form == FORM_STRING)
		return compare_texts(profile, a, b);
	if (about->form < FORM_OBJECT)
		return COMPARE(trait_key_value(profile, NULL, left, key),
			       trait_key_value(profile, NULL, right, key));
	first = find_place(profile, a);
	second = find_place(profile, b);
	if (about->form == FORM_OBJECT)
		return compare_texts(profile, first.object->name, second.object->name);
	if (about->form == FORM_SYMBOL)
		return compare_texts(profile, first.function->name, second.function->name);
	if (about->form == FORM_LINE)
		return compare_texts(profile, first.frame->file, second.frame->file) ?:
			       COMPARE(first.frame->line, second.frame->line);
	return COMPARE(first.location->offset, second.location->offset);
}

static void write_place(const struct profile *profile, struct place place, enum form form,
			struct output *out)
{
	u64 offset = place.location->offset;

	if (form == FORM_OBJECT) {
		output_string(out, profile_text(profile, place.object->name));
		return;
	}
	if (form == FORM_LINE && place.frame->file) {
		name_write_line(profile, place.frame, out);
		return;
	}
	if (form != FORM_LINE)
		output_string(out, place.object->kind == CODE_KERNEL ? "[k] " : "[.] ");
	if (place.function->flags & FUNCTION_UNNAMED && !place.function->size) {
		output_format(out, "%#.*llx", ADDRESS_DIGITS, offset);
		return;
	}
	name_write_function(profile, place.function, out);
	if (form == FORM_CODE_ADDRESS && offset != place.function->start)
		output_format(out, "+0x%llx", offset - place.function->start);
}

static void write_transaction(u64 value, struct output *out)
{
	static const char *const flags[] = { "EL",    "TX",  "SYNC",	  "ASYNC",
					     "RETRY", "CON", "CAP-WRITE", "CAP-READ" };

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		if (value >> i & 1)
			output_format(out, "%s ", flags[i]);
	if (value >> TRANSACTION_CODE_SHIFT)
		output_format(out, ":%llx", value >> TRANSACTION_CODE_SHIFT);
}

void trait_key_write(const struct profile *profile, const struct bucket_key *bucket,
		     enum sort_key key, u64 samples, struct output *out)
{
	const struct trait_key *about = describe(key);
	u64 value = profile_trait(profile, bucket, about->trait);

	switch (about->form) {
	case FORM_NUMBER:
	case FORM_SUM:
	case FORM_CYCLES:
		if (about->form == FORM_CYCLES && !value)
			output_char(out, '-');
		else
			output_decimal(out, about->form == FORM_SUM ? value * samples : value, 0);
		break;
	case FORM_SOCKET:
		output_format(out, "%6.3d", (s32)value);
		break;
	case FORM_STRING:
		output_string(out, value	      ? profile_text(profile, (str_id)value) :
				   key == SORT_PARENT ? NO_PARENT :
							"N/A");
		break;
	case FORM_HEX:
		output_format(out, "%#llx", value);
		break;
	case FORM_DATA_ADDRESS:
	case FORM_CACHE_LINE:
		output_format(out, "[%c] %#.*llx",
			      profile_trait(profile, bucket, TRAIT_MODE) == MODE_KERNEL ? 'k' : '.',
			      ADDRESS_DIGITS, trait_key_value(profile, NULL, bucket, key));
		break;
	case FORM_PAGE_SIZE:
		page_size_write(out, value);
		break;
	case FORM_TRANSACTION:
		write_transaction(value, out);
		break;
	case FORM_PREDICTION:
		output_string(out, value == PREDICTION_WRONG ? "Y" :
				   value == PREDICTION_RIGHT ? "N" :
							       "N/A");
		break;
	case FORM_MARK:
		output_char(out, (char)(value ? about->detail : '.'));
		break;
	case FORM_SOURCE:
		data_source_write_part(out, value, (enum source_part)about->detail);
		break;
	default:
		write_place(profile, find_place(profile, value), about->form, out);
	}
}

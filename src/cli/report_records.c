#include "report_records.h"

#include "message.h"

static struct error *observe(void *context, const struct profile *profile,
			     const struct profile_sample *sample)
{
	struct report_records *records = context;

	if (!sample->detail)
		return NULL;
	if (!records->dump)
		return task_listing_add(&records->tasks, profile, sample);
	script_dump_record(sample, records->dump);
	return records->dump->errnum ? output_flush(records->dump) : NULL;
}

void report_records_init(struct report_records *records, const struct report_arguments *arguments,
			 struct load_options *load)
{
	records->arguments = arguments;
	records->tasks.keeps_mappings = arguments->lists_mappings;
	if (arguments->dumps_records) {
		load->records = RECORD_TYPES_ALL;
		load->keep_file_order = true;
	} else if (arguments->lists_tasks || arguments->lists_mappings || arguments->shows_counts) {
		load->records = task_listing_types();
	} else {
		return;
	}
	load->observe = observe;
	load->context = records;
}

void report_records_deinit(struct report_records *records)
{
	task_listing_deinit(&records->tasks);
}

void report_records_write_counts(const struct report_records *records,
				 const struct profile *profile, struct output *out)
{
	AUTO(error_destroy) struct error *warning = NULL;

	if (!records->arguments->shows_counts ||
	    task_listing_write_counts(&records->tasks, profile, records->arguments->raw_counts,
				      out))
		return;
	warning = error_remedy(
		error_new("the recording has no counts of threads for -T"),
		"record a program that starts threads or children with -s, or count samples with --sort pid -n");
	message_warning(warning);
}

/*
 * The input as an -e list, and as a recording's tracing data. Formats are not printed, since that
 * is libtraceevent's parser and runs in a child first.
 */
#include <sprof/event/spec.h>
#include <sprof/event/tracepoint.h>

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* The fixture has a hybrid CPU and one tracepoint. */
static void parse_list(const char *text)
{
	CLEANUP(event_list_deinit) struct event_list list = { .sysfs = "tests/fixtures/sysfs" };
	AUTO(error_destroy) struct error *error = event_list_parse(&list, text);

	if (!error != !!list.events.len)
		abort();
	for (size_t i = 0; i < list.events.len; i++) {
		if (list.events.data[i].leader > i)
			abort();
		free(event_attr_name(&list.events.data[i].attr));
	}
	error_destroy(event_list_set_filter(&list, text));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO(trace_formats_destroy) struct trace_formats *formats = NULL;
	AUTO_FREE char *text = string_copy_n((const char *)data, size);

	error_destroy(trace_formats_parse(data, size, &formats));
	parse_list(text);
	return 0;
}

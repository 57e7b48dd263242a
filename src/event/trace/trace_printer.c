#include "trace_printer.h"

#include <sprof/base/cursor.h>
#include <sprof/base/escape.h>
#include <sprof/base/parse.h>

#include <event-parse.h>

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define LARGEST_RECORD (64 * KIB)
/* A record is followed by zeros as far as any 16-bit offset and length in it could reach. */
#define PADDED_RECORD (4 * LARGEST_RECORD)
#define TRIAL_CPU_SECONDS 2

struct trace_printer {
	struct tep_handle *library;
	struct trace_seq text;
	u8 *record;
	bool is_raw;
};

/* A line is: 0xffffffff81234567 : "text" */
static void register_strings(struct tep_handle *library, char *strings)
{
	for (char *line; (line = strsep(&strings, "\n"));) {
		const char *text = strstr(line, " : \"");
		u64 address;

		/* The library strips a closing quote and "\n" without checking the length. */
		if (text && strlen(text) >= strlen(" : \"..\"") && parse_hex(line, &address))
			tep_register_print_string(library, text + strlen(" : "), address);
	}
}

struct trace_printer *trace_printer_create(u8 long_size, char *strings, bool is_raw)
{
	struct trace_printer *printer = NEW(struct trace_printer);

	tep_set_loglevel(TEP_LOG_NONE);
	printer->library = tep_alloc();
	if (!printer->library)
		memory_exhausted(sizeof(*printer));
	tep_set_long_size(printer->library, long_size);
	tep_set_file_bigendian(printer->library, TEP_LITTLE_ENDIAN);
	register_strings(printer->library, strings);
	printer->is_raw = is_raw;
	trace_seq_init(&printer->text);
	printer->record = NEW_ARRAY(u8, PADDED_RECORD);
	return printer;
}

void trace_printer_destroy(struct trace_printer *printer)
{
	if (!printer)
		return;
	tep_free(printer->library);
	trace_seq_destroy(&printer->text);
	free(printer->record);
	free(printer);
}

static bool fields_fit(const struct tep_format_field *field, const u8 *raw, size_t size)
{
	for (; field; field = field->next) {
		struct cursor record = cursor_make(raw, size);
		struct cursor value;
		size_t start, length;

		cursor_bytes(&record, (u64)field->offset);
		value = cursor_split(&record, (u64)field->size);
		if (record.failed)
			return false;
		if (!(field->flags & TEP_FIELD_IS_DYNAMIC))
			continue;
		start = cursor_u16(&value);
		length = cursor_u16(&value);
		if (field->flags & TEP_FIELD_IS_RELATIVE)
			start += size - record.left;
		if (start + length > size)
			return false;
	}
	return true;
}

/* Formats the first @size bytes of the printer's record into its text. */
static bool format_record(struct trace_printer *printer, u16 id, size_t size)
{
	struct tep_record record = { .data = printer->record, .size = (int)size };
	struct tep_event *event = tep_find_event(printer->library, id);

	if (!event || !fields_fit(event->format.common_fields, printer->record, size) ||
	    !fields_fit(event->format.fields, printer->record, size) ||
	    tep_data_type(printer->library, &record) != id)
		return false;
	trace_seq_reset(&printer->text);
	/* A newer kernel's format may use helpers that the library does not know. */
	if (printer->is_raw || (u32)event->flags & TEP_EVENT_FL_FAILED)
		tep_print_fields(&printer->text, printer->record, (int)size, event);
	else
		tep_print_event(printer->library, &printer->text, &record, "%s", TEP_PRINT_INFO);
	trace_seq_terminate(&printer->text);
	return printer->text.state == TRACE_SEQ__GOOD;
}

static void parse_format(struct trace_printer *printer, const char *format)
{
	tep_parse_event(printer->library, format, strlen(format), "sprof");
}

/* In a child: parses @format and prints made-up records. Zeros find a division by a field. */
static _Noreturn void run_trial(struct trace_printer *printer, u16 id, const char *format)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGABRT };
	static const u8 fillers[] = { 0, 1, 0x7f };
	struct rlimit limit = { TRIAL_CPU_SECONDS, TRIAL_CPU_SECONDS };

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		signal(faults[i], SIG_DFL);
	prctl(PR_SET_DUMPABLE, 0);
	setrlimit(RLIMIT_CPU, &limit);
	close(STDERR_FILENO);
	parse_format(printer, format);
	for (size_t i = 0; i < ARRAY_SIZE(fillers); i++) {
		memset(printer->record, fillers[i], LARGEST_RECORD);
		memcpy(printer->record, &id, sizeof(id));
		if (!format_record(printer, id, LARGEST_RECORD) && !fillers[i])
			_exit(EXIT_FAILURE);
	}
	_exit(EXIT_SUCCESS);
}

/* A damaged format can crash or hang the library, so a child process meets it first. */
bool trace_printer_learn(struct trace_printer *printer, u16 id, const char *format)
{
	int status = EXIT_FAILURE;
	pid_t child = fork();

	if (child == 0)
		run_trial(printer, id, format);
	while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
		;
	if (status != 0)
		return false;
	parse_format(printer, format);
	return true;
}

bool trace_printer_print(struct trace_printer *printer, u16 id, const void *raw, size_t size,
			 struct output *out)
{
	struct trace_seq *text = &printer->text;
	bool formatted;

	if (!size || size > LARGEST_RECORD)
		return false;
	memcpy(printer->record, raw, size);
	formatted = format_record(printer, id, size);
	memset(printer->record, 0, size);
	if (!formatted)
		return false;
	if (text->len && text->buffer[text->len - 1] == '\n')
		text->buffer[text->len - 1] = '\0';
	escape_text(out, text->buffer + strspn(text->buffer, " "));
	return true;
}

/*
 * A tracepoint's fields as text, through libtraceevent. That library trusts its input, so this is
 * the only file that calls it, and it checks what it passes.
 */
#pragma once

#include <sprof/base/output.h>

struct trace_printer;

/* @strings is the text of printk_formats, which this changes. */
NEVER_NULL struct trace_printer *trace_printer_create(u8 long_size, char *strings, bool is_raw);
void trace_printer_destroy(struct trace_printer *printer);

/* Returns false if the library cannot use @format, the text of tracepoint @id's format file. */
bool trace_printer_learn(struct trace_printer *printer, u16 id, const char *format);
/* As trace_formats_print(), for a tracepoint that was learnt. */
bool trace_printer_print(struct trace_printer *printer, u16 id, const void *raw, size_t size,
			 struct output *out);

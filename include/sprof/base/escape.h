/*
 * Names come from profiled programs and may hold any bytes. These functions keep them text in each
 * kind of output.
 *
 * All start from the same safe form: valid UTF-8 in which each byte of a control character, a
 * bidirectional override or an invalid sequence is spelled \xNN. Escaping text that is already safe
 * does not change it.
 */
#pragma once

#include <sprof/base/output.h>

/* Whether @text is already in the safe form. */
bool escape_is_safe(const char *text, size_t length);

/* The safe form: for terminals and line-based formats. */
void escape_text(struct output *out, const char *text);
/* For XML or HTML content, or a quoted attribute. */
void escape_xml(struct output *out, const char *text);
/* A JSON string with its quotes, which is also safe inside a script element. */
void escape_json(struct output *out, const char *text);

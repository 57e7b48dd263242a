#include <sprof/base/parse.h>

#include "lines.h"

#include <iconv.h>

#define READ_SIZE (64 * KIB)
#define UTF8_BOM "\xef\xbb\xbf"
#define UTF8_REPLACEMENT "\xef\xbf\xbd"
#define UTF16_UNIT 2

/* NULL for UTF-8. Without a byte order mark, UTF-16 shows in the zero bytes of ASCII letters. */
static const char *encoding_of(const u8 *head, size_t size)
{
	if (size < 4)
		return NULL;
	if ((head[0] == 0xff && head[1] == 0xfe) || (head[0] && !head[1] && head[2] && !head[3]))
		return "UTF-16LE";
	if ((head[0] == 0xfe && head[1] == 0xff) || (!head[0] && head[1] && !head[2] && head[3]))
		return "UTF-16BE";
	return NULL;
}

struct text_lines text_lines_make(struct load_input *input)
{
	return (struct text_lines){ input, encoding_of(input->head, input->head_size),
				    .keeps_all = true };
}

void text_lines_rewind(struct text_lines *lines, bool keep_all)
{
	lines->next = lines->scanned = lines->number = 0;
	lines->follows_return = false;
	lines->keeps_all = keep_all;
}

void text_lines_deinit(struct text_lines *lines)
{
	vec_deinit(&lines->undecoded);
	vec_deinit(&lines->text);
	vec_deinit(&lines->line);
}

/* Moves whole characters from @undecoded to @text. Half of a surrogate pair becomes U+FFFD. */
static struct error *decode(struct text_lines *lines)
{
	iconv_t decoder = iconv_open("UTF-8", lines->encoding);
	char *in = (char *)lines->undecoded.data, *out;
	size_t left = lines->undecoded.len, room = 2 * left;

	if ((intptr_t)decoder == -1)
		return error_errno(errno, "cannot convert it from %s", lines->encoding);
	out = (char *)vec_extend(&lines->text, room);
	while (iconv(decoder, &in, &left, &out, &room) == (size_t)-1 && left >= UTF16_UNIT &&
	       (errno == EILSEQ || lines->is_at_end)) {
		out = mempcpy(out, UTF8_REPLACEMENT, strlen(UTF8_REPLACEMENT));
		room -= strlen(UTF8_REPLACEMENT);
		in += UTF16_UNIT;
		left -= UTF16_UNIT;
	}
	iconv_close(decoder);
	lines->text.len -= room;
	memmove(lines->undecoded.data, in, left);
	lines->undecoded.len = left;
	return NULL;
}

static struct error *fill(struct text_lines *lines)
{
	byte_vec *to = lines->encoding ? &lines->undecoded : &lines->text;
	size_t got;

	if (lines->next && !lines->keeps_all) {
		lines->text.len -= lines->next;
		lines->scanned -= lines->next;
		memmove(lines->text.data, lines->text.data + lines->next, lines->text.len);
		lines->next = 0;
	}
	vec_reserve(to, to->len + READ_SIZE);
	TRY(load_input_read(lines->input, to->data + to->len, READ_SIZE, &got));
	to->len += got;
	lines->is_at_end = !got;
	if (lines->encoding)
		TRY(decode(lines));
	vec_reserve(&lines->text, lines->text.len + 1);
	lines->text.data[lines->text.len] = '\0';
	return NULL;
}

/* Moves @scanned to the end of the line. Returns false if that has not been read yet. */
static bool find_end(struct text_lines *lines)
{
	const char *text = (const char *)lines->text.data;

	if (lines->follows_return && lines->next < lines->text.len) {
		lines->scanned = lines->next += text[lines->next] == '\n';
		lines->follows_return = false;
	}
	if (lines->scanned < lines->text.len)
		lines->scanned += strcspn(text + lines->scanned, "\r\n");
	return lines->scanned < lines->text.len || lines->is_at_end;
}

static struct error *not_text(const struct text_lines *lines)
{
	struct error *error =
		error_new("line %llu holds a zero byte, so it is not text", lines->number + 1);

	error->errnum = lines->keeps_all ? NOT_A_PROFILE : 0;
	return error;
}

struct error *text_lines_next(struct text_lines *lines, char **line)
{
	size_t length;

	*line = NULL;
	while (!find_end(lines)) {
		if (lines->scanned - lines->next > LIMIT_LINE_LENGTH)
			return error_new("line %llu is longer than the limit of %llu bytes",
					 lines->number + 1, LIMIT_LINE_LENGTH);
		TRY(fill(lines));
	}
	if (lines->next == lines->text.len)
		return NULL;
	length = lines->scanned - lines->next;
	lines->line.len = 0;
	vec_append(&lines->line, lines->text.data + lines->next, length + 1);
	if (lines->scanned < lines->text.len) {
		if (!lines->text.data[lines->scanned])
			return not_text(lines);
		lines->follows_return = lines->text.data[lines->scanned++] == '\r';
	}
	lines->next = lines->scanned;
	lines->number++;
	*line = (char *)lines->line.data;
	text_trim_end(*line, length);
	/* Files that were joined have a mark at the start of each. */
	if (**line == UTF8_BOM[0] && string_starts_with(*line, UTF8_BOM))
		*line += strlen(UTF8_BOM);
	return NULL;
}

bool text_to_number(const char *text, size_t length, u64 *value)
{
	u64 number = 0;

	for (size_t i = 0; i < length; i++)
		if (text[i] < '0' || text[i] > '9' || __builtin_mul_overflow(number, 10, &number) ||
		    __builtin_add_overflow(number, text[i] - '0', &number))
			return false;
	if (length)
		*value = number;
	return length;
}

const char *text_last_word(const char *line)
{
	const char *first = line + text_indent(line), *word = first + strlen(first);

	while (word > first && word[-1] != ' ' && word[-1] != '\t')
		word--;
	return word > first ? word : NULL;
}

void text_trim_end(char *text, size_t length)
{
	while (length && (text[length - 1] == ' ' || text[length - 1] == '\t'))
		length--;
	text[length] = '\0';
}

#include <sprof/base/escape.h>

static bool is_printable(u32 code)
{
	bool control = code < 0xa0;
	bool surrogate = code >= 0xd800 && code <= 0xdfff;
	bool layout = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
	bool not_xml = code == 0xfffe || code == 0xffff;

	return !control && !surrogate && !layout && !not_xml && code <= 0x10ffff;
}

/* The length of the printable character at @text, or 0. */
static size_t printable_length(const u8 *text, size_t left)
{
	static const u32 smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
	u32 code = text[0] & (0x7fU >> length);

	if (text[0] < 0x80)
		return text[0] >= 0x20 && text[0] != 0x7f;
	if (text[0] < 0xc0 || text[0] > 0xf4 || length > left)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	return code >= smallest[length] && is_printable(code) ? length : 0;
}

bool escape_is_safe(const char *text, size_t length)
{
	for (size_t i = 0, step; i < length; i += step) {
		step = printable_length((const u8 *)text + i, length - i);
		if (!step)
			return false;
	}
	return true;
}

/* Writes the safe form, with each ASCII character that has a @spelling replaced by it. */
static void escape(struct output *out, const char *text, const char *const spelling[128])
{
	const u8 *at = (const u8 *)text, *end = at + strlen(text), *plain = at;

	while (at < end) {
		size_t length = printable_length(at, (size_t)(end - at));

		if (length > 1 || (length == 1 && !spelling[*at])) {
			at += length;
			continue;
		}
		output_bytes(out, plain, (size_t)(at - plain));
		if (length)
			output_string(out, spelling[*at]);
		else
			output_format(out, "%sx%02x", spelling['\\'] ? spelling['\\'] : "\\", *at);
		plain = ++at;
	}
	output_bytes(out, plain, (size_t)(at - plain));
}

void escape_text(struct output *out, const char *text)
{
	static const char *const spelling[128] = { 0 };

	escape(out, text, spelling);
}

void escape_xml(struct output *out, const char *text)
{
	static const char *const spelling[128] = {
		['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;",
	};

	escape(out, text, spelling);
}

void escape_json(struct output *out, const char *text)
{
	static const char *const spelling[128] = {
		['"'] = "\\\"",
		['\\'] = "\\\\",
		['<'] = "\\u003c",
		['>'] = "\\u003e",
	};

	output_char(out, '"');
	escape(out, text, spelling);
	output_char(out, '"');
}

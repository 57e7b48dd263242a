#include <sprof/base/parse.h>

#include "heading.h"
#include "lines.h"

/* A thread's name has at most 15 bytes in Linux, but other tools print longer ones. */
#define MOST_LEADING_WORDS 16U
#define NANOSECOND_DIGITS 9U

static struct text_span next_word(const char **at)
{
	struct text_span word = { *at + text_indent(*at) };

	word.length = strcspn(word.at, BLANKS);
	*at = word.at + word.length;
	return word;
}

static bool ends_in_colon(struct text_span word)
{
	return word.length > 1 && word.at[word.length - 1] == ':';
}

static bool parse_time(struct text_span word, u64 *time)
{
	const char *point = memchr(word.at, '.', word.length);
	size_t digits = point ? word.length - (size_t)(point - word.at) - 2 : 0;
	u64 seconds, fraction;

	if (!point || !ends_in_colon(word) || digits > NANOSECOND_DIGITS ||
	    !text_to_number(word.at, (size_t)(point - word.at), &seconds) ||
	    !text_to_number(point + 1, digits, &fraction))
		return false;
	for (; digits < NANOSECOND_DIGITS; digits++)
		fraction *= 10;
	*time = seconds * NSEC_PER_SEC + fraction;
	return true;
}

static bool parse_id(const char *text, size_t length, s32 *id)
{
	u64 value;

	if (length == 2 && text[0] == '-' && text[1] == '1')
		value = (u32)-1;
	else if (!text_to_number(text, length, &value) || value > UINT32_MAX)
		return false;
	*id = (s32)value;
	return true;
}

/* A number alone is the tid, which is what perf prints by default. */
static bool parse_thread(struct text_span word, struct heading *heading)
{
	const char *slash = memchr(word.at, '/', word.length);
	size_t first = slash ? (size_t)(slash - word.at) : word.length;
	s32 pid = -1, tid;

	if (slash ? !parse_id(word.at, first, &pid) ||
			    !parse_id(slash + 1, word.length - first - 1, &tid) :
		    !parse_id(word.at, first, &tid))
		return false;
	heading->pid = pid;
	heading->tid = tid;
	return true;
}

static bool parse_cpu(struct text_span word, struct heading *heading)
{
	s32 cpu;

	if (word.length < 3 || word.at[0] != '[' || word.at[word.length - 1] != ']')
		return false;
	if (word.at[1] == '-')
		return true;
	if (!parse_id(word.at + 1, word.length - 2, &cpu))
		return false;
	heading->cpu = (u32)cpu;
	return true;
}

/* A name may hold spaces, digits and brackets, so its words are what the fields leave over. */
static void parse_leading(const struct text_span *words, size_t count, struct heading *heading)
{
	struct heading probe;

	if (!heading->has_time && count > 2 &&
	    (parse_thread(words[count - 2], &probe) || parse_cpu(words[count - 2], &probe)))
		heading->has_period = text_to_number(words[count - 1].at, words[count - 1].length,
						     &heading->period);
	count -= heading->has_period;
	count -= count && parse_cpu(words[count - 1], heading);
	count -= count && parse_thread(words[count - 1], heading);
	if (count)
		heading->comm = (struct text_span){ words[0].at,
						    (size_t)(words[count - 1].at - words[0].at) +
							    words[count - 1].length };
}

static void parse_after_time(const char *at, struct heading *heading)
{
	const char *after_period = at;
	struct text_span word = next_word(&at);
	u64 period;

	if (text_to_number(word.at, word.length, &period)) {
		const char *after_number = at;

		word = next_word(&at);
		/* With no event after it, a number before a name is an address. */
		heading->has_period = ends_in_colon(word) || !word.length ||
				      parse_hex(word.at, &heading->period) == word.length;
		heading->period = period;
		after_period = heading->has_period ? after_number : after_period;
	}
	if (ends_in_colon(word))
		heading->event = (struct text_span){ word.at, word.length - 1 };
	else
		at = after_period;
	heading->rest = at + text_indent(at);
}

/* Splits off the first words. Returns their number. */
static size_t split_words(const char *line, struct text_span *words)
{
	size_t count = 0;

	while (count < MOST_LEADING_WORDS && (words[count] = next_word(&line)).length)
		count++;
	return count;
}

static const struct heading empty_heading = { .pid = -1, .tid = -1, .cpu = NO_ID, .rest = "" };

bool heading_parse(const char *line, struct heading *heading)
{
	struct text_span words[MOST_LEADING_WORDS];
	size_t count = split_words(line, words);

	*heading = empty_heading;
	for (size_t i = 0; i < count; i++) {
		heading->has_time = parse_time(words[i], &heading->time);
		if (heading->has_time) {
			parse_leading(words, i, heading);
			parse_after_time(words[i].at + words[i].length, heading);
			return true;
		}
	}
	for (size_t i = 2; i < count; i++) {
		const char *rest = words[i].at + words[i].length;

		if (!ends_in_colon(words[i]) ||
		    !(parse_thread(words[i - 1], heading) || parse_cpu(words[i - 1], heading)))
			continue;
		*heading = empty_heading;
		parse_leading(words, i, heading);
		heading->event = (struct text_span){ words[i].at, words[i].length - 1 };
		heading->rest = rest + text_indent(rest);
		return true;
	}
	return false;
}

void heading_parse_bare(const char *line, struct heading *heading)
{
	struct text_span words[MOST_LEADING_WORDS];
	size_t count = split_words(line, words);

	*heading = empty_heading;
	if (count && ends_in_colon(words[count - 1])) {
		count--;
		heading->event = (struct text_span){ words[count].at, words[count].length - 1 };
	}
	parse_leading(words, count, heading);
}

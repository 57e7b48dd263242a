#include "heading.h"

#include <time.h>

/* A thread's name has at most 15 bytes in Linux, but other tools print longer ones. */
#define MOST_LEADING_WORDS 20U
#define NANOSECOND_DIGITS 9U

/* The widths of perf's fields, each with the blank that parts it from the one before. */
#define LATENCY_CPU_COLUMNS 4U
#define OLD_ID_COLUMNS 6U
#define ID_COLUMNS 8U
#define PERIOD_COLUMNS 11U
#define TIME_COLUMNS 14U
/* This field alone is padded on the right. */
#define MISC_WIDTH 6U

/* The words before the time or the event. Fields are taken off its end, and the name is left. */
struct leading {
	struct word words[MOST_LEADING_WORDS];
	size_t count;
	bool is_padded; /* as perf printed it, so no tool or editor has squeezed the blanks */
};

static bool ends_in_colon(struct word word)
{
	return word.length > 1 && word.at[word.length - 1] == ':';
}

static bool is_number(struct word word)
{
	u64 value;

	return text_to_number(word.at, word.length, &value);
}

/* Reads the @digits that follow a decimal point. */
static bool parse_fraction(const char *text, size_t digits, u64 *ns)
{
	if (digits > NANOSECOND_DIGITS || !text_to_number(text, digits, ns))
		return false;
	for (; digits < NANOSECOND_DIGITS; digits++)
		*ns *= 10;
	return true;
}

static bool parse_time(struct word word, u64 *time)
{
	const char *point = ends_in_colon(word) ? memchr(word.at, '.', word.length) : NULL;
	u64 seconds, fraction;

	if (!point || !text_to_number(word.at, (size_t)(point - word.at), &seconds) ||
	    !parse_fraction(point + 1, (size_t)(word_end(word) - point) - 2, &fraction))
		return false;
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
static bool parse_thread(struct word word, struct heading *heading)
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

static bool parse_cpu(struct word word, struct heading *heading)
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

/* The word that has @skipped others after it, or an empty one. */
static struct word from_end(const struct leading *leading, size_t skipped)
{
	return skipped < leading->count ? leading->words[leading->count - 1 - skipped] :
					  (struct word){ "" };
}

static bool is_thread_or_cpu(struct word word)
{
	struct heading probe;

	return parse_thread(word, &probe) || parse_cpu(word, &probe);
}

/* With no time between them, only its width tells a period from a tid. */
static void take_period(struct leading *leading, struct heading *heading)
{
	struct word last = from_end(leading, 0);
	bool may_be_id = last.columns == OLD_ID_COLUMNS || last.columns == ID_COLUMNS;

	if (!leading->count)
		return;
	if (last.columns + (leading->count == 1) >= PERIOD_COLUMNS ||
	    (leading->count > 2 && !may_be_id && is_thread_or_cpu(from_end(leading, 1))))
		heading->has_period = text_to_number(last.at, last.length, &heading->period);
	leading->count -= heading->has_period;
}

/* "2024-05-01 12:00:00.000001". It names no zone, so only differences between times are true. */
static void take_time_of_day(struct leading *leading, struct heading *heading)
{
	struct word date = from_end(leading, 1), clock = from_end(leading, 0);
	struct tm parts = { 0 };
	const char *point =
		memchr(clock.at, ':', clock.length) ? strptime(date.at, "%F %T", &parts) : NULL;
	u64 fraction;

	if (leading->count < 2 || !point || point >= word_end(clock) || *point != '.' ||
	    !parse_fraction(point + 1, (size_t)(word_end(clock) - point) - 1, &fraction))
		return;
	leading->count -= 2;
	if (!heading->has_time)
		heading->time = (u64)timegm(&parts) * NSEC_PER_SEC + fraction;
	heading->has_time = true;
}

/* The letters of the CPU's mode, which the addresses tell as well. */
static void take_misc(struct leading *leading)
{
	struct word last = from_end(leading, 0);
	size_t blanks = text_indent(word_end(last));

	if (leading->count && last.length < MISC_WIDTH && strspn(last.at, "KUHGg") == last.length &&
	    (last.length + blanks >= MISC_WIDTH ||
	     (leading->count > 1 &&
	      (!word_end(last)[blanks] || is_thread_or_cpu(from_end(leading, 1))))))
		leading->count--;
}

static void take_cpu(struct leading *leading, struct heading *heading)
{
	struct word last = from_end(leading, 0), before = from_end(leading, 1);
	u64 cpu;

	if (!leading->count)
		return;
	if (parse_cpu(last, heading)) {
		leading->count--;
	} else if (last.columns == LATENCY_CPU_COLUMNS && before.columns >= OLD_ID_COLUMNS &&
		   leading->is_padded && is_number(before) &&
		   text_to_number(last.at, last.length, &cpu)) {
		/* --Latency leaves out the brackets. */
		heading->cpu = (u32)cpu;
		leading->count--;
	}
}

static void take_thread(struct leading *leading, struct heading *heading)
{
	struct word last = from_end(leading, 0);
	bool ends_the_name = leading->is_padded && leading->count > 1 &&
			     last.columns < OLD_ID_COLUMNS && last.at[-1] == ' ' && is_number(last);

	leading->count -= leading->count && !ends_the_name && parse_thread(last, heading);
}

/* A name may hold spaces, digits and brackets, so its words are what the fields leave over. */
static void parse_leading(struct leading *leading, struct heading *heading)
{
	if (!heading->has_time)
		take_period(leading, heading);
	take_time_of_day(leading, heading);
	take_misc(leading);
	take_cpu(leading, heading);
	take_thread(leading, heading);
	if (leading->count)
		heading->comm = (struct text_span){ leading->words[0].at,
						    (size_t)(word_end(from_end(leading, 0)) -
							     leading->words[0].at) };
}

/* Each field so far ends in one blank, which is no part of the next one's width. */
static const char *after_field(struct word word)
{
	return word_end(word) + (*word_end(word) == ' ');
}

static void take_event(struct word word, struct heading *heading)
{
	heading->event = (struct text_span){ word.at, word.length - 1 };
	heading->rest = after_field(word);
}

static void parse_after_time(struct word time, struct heading *heading)
{
	struct word word = word_after(time), next = word_after(word);

	heading->rest = after_field(time);
	/* With no event after it, a number before a name is an address. */
	if (ends_in_colon(next) || !next.length || word_is_hex(next) || next.at[0] == '/')
		heading->has_period = (word.columns <= WIDE_COLUMNS || ends_in_colon(next)) &&
				      text_to_number(word.at, word.length, &heading->period);
	if (heading->has_period) {
		heading->rest = after_field(word);
		word = next;
	}
	if (ends_in_colon(word))
		take_event(word, heading);
}

/* Samples of a virtual machine begin with "VM:  123 VCPU:001 ". */
static const char *skip_guest(const char *line, struct heading *heading)
{
	static const char *const labels[] = { "VM:", "VCPU:" };

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		if (string_starts_with(line, labels[i]) &&
		    is_number(word_at(line + strlen(labels[i])))) {
			line = after_field(word_at(line + strlen(labels[i])));
			heading->has_guest = true;
		}
	}
	return line;
}

/* Whether @word, after those of @leading, is the first of the fields that follow the event. */
static bool begins_rest(const struct leading *leading, struct word word)
{
	struct word last = from_end(leading, 0);

	if (word.at[0] == '/')
		return word.columns > word.length + (leading->count > 0);
	/* A name is padded to the same width as an address, and "dd" could be either. */
	if (!leading->count)
		return word_is_wide(word) &&
		       (word.columns > WIDE_COLUMNS || strspn(word.at, DIGITS));
	/* The padding on the right of "pid/tid" widens a period. */
	return word_is_wide(word) &&
	       word.columns > WIDE_COLUMNS + (is_thread_or_cpu(last) && !is_number(last) &&
					      last.at[0] != '[');
}

/* A name may end in a colon too, as "tmux: server" does. */
static bool is_event(const struct leading *leading, struct word word)
{
	struct word next = word_after(word);

	return ends_in_colon(word) &&
	       (!next.length || word_is_wide(next) || next.at[0] == '/' ||
		memchr(word.at, ':', word.length - 1) || is_thread_or_cpu(from_end(leading, 0)));
}

static bool parse_timed(const char *line, bool is_padded, struct heading *heading)
{
	struct leading leading;

	leading.count = 0;
	for (struct word word = word_at(line); word.length && leading.count < MOST_LEADING_WORDS;
	     word = word_after(word)) {
		heading->has_time = parse_time(word, &heading->time);
		if (heading->has_time) {
			leading.is_padded = word.columns >= TIME_COLUMNS && is_padded;
			parse_leading(&leading, heading);
			parse_after_time(word, heading);
			return true;
		}
		leading.words[leading.count++] = word;
	}
	return false;
}

static bool parse(const char *line, bool is_padded, struct heading *heading)
{
	struct leading leading;
	bool follows_number = false;

	*heading = (struct heading){ .pid = -1, .tid = -1, .cpu = NO_ID };
	heading->rest = line = skip_guest(line, heading);
	is_padded = is_padded || strstr(line, "  ");
	if (parse_timed(line, is_padded, heading))
		return true;
	leading = (struct leading){ .is_padded = is_padded };
	for (struct word word = word_at(line);
	     word.length && leading.count < MOST_LEADING_WORDS && !begins_rest(&leading, word);
	     word = word_after(word)) {
		if (is_event(&leading, word)) {
			follows_number = leading.count > 1 &&
					 is_thread_or_cpu(from_end(&leading, 0));
			take_event(word, heading);
			break;
		}
		leading.words[leading.count++] = word;
		heading->rest = after_field(word);
	}
	parse_leading(&leading, heading);
	return follows_number || heading->has_time;
}

bool heading_parse(const char *line, struct heading *heading)
{
	return parse(line, false, heading);
}

bool heading_parse_padded(const char *line, struct heading *heading)
{
	return parse(line, true, heading);
}

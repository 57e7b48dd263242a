#include "sample_options.h"

#include "cli/message.h"

#define FIELD(member) offsetof(struct input_options, member)

const struct option_spec input_sample_options[] = {
	{ 0, "switch-on", OPTION_STRING, "EVENT", "keep samples only after one of this event",
	  FIELD(load.switch_on) },
	{ 0, "switch-off", OPTION_STRING, "EVENT",
	  "drop samples after one of this event, until the next --switch-on",
	  FIELD(load.switch_off) },
	{ 0, "show-on-off-events", OPTION_FLAG, NULL, "keep the samples that switch, too",
	  FIELD(load.keep_switches) },
	{ 0, "disable-order", OPTION_FLAG, NULL,
	  "take records in the order of the file, not of time", FIELD(load.keep_file_order) },
	{ 0, "raw-trace", OPTION_FLAG, NULL,
	  "show a tracepoint as NAME=VALUE, without its own format", FIELD(load.raw_traces) },
	{ 0 },
};

static struct error *is_built_in(UNUSED void *field, const char *value)
{
	AUTO(error_destroy)
	struct error *note = error_new(
		"%s is not used, as sprof reads line tables and machine code itself", value);

	message_warning(note);
	return NULL;
}

static struct error *parse_unwind_style(void *field, const char *value)
{
	*(const char **)field = strcmp(value, "libdw") == 0 ? "builtin" : value;
	return NULL;
}

const struct option_spec input_perf_name_options[] = {
	{ 0, "full-source-path", OPTION_FLAG, NULL, "show source files with their folders",
	  FIELD(shows_source_paths) },
	{ 0, "ignore-vmlinux", OPTION_FLAG, NULL, "do not look for the kernel's image, or use one",
	  FIELD(load.ignore_vmlinux) },
	{ 0, "demangle-kernel", OPTION_CALL_FLAG, NULL,
	  "demangle the kernel's names, as is done unless --no-demangle is given", 0,
	  option_is_default },
	{ 0, "unwind-style", OPTION_CALL, "NAME", "the same as --unwinder, with libdw for builtin",
	  FIELD(unwinder), parse_unwind_style, "libdw libunwind" },
	{ 0, "objdump", OPTION_CALL, "FILE", "not needed: the disassembler is built in", 0,
	  is_built_in },
	{ 0, "addr2line", OPTION_CALL, "FILE", "not needed: sprof reads line tables itself", 0,
	  is_built_in },
	{ 0, "addr2line-style", OPTION_CALL, "NAME", "not needed either", 0, is_built_in },
	{ 0 },
};

const struct option_spec input_perf_letter_options[] = {
	{ 'm', "modules", OPTION_CALL_FLAG, NULL,
	  "name the code of kernel modules, as is always done", 0, option_is_default },
	{ 'v', "verbose", OPTION_FLAG, NULL,
	  "list the inputs, events and binaries on standard error; a table shows paths and addresses",
	  FIELD(verbose) },
	{ 0 },
};

static void tell(struct error *fact)
{
	message_error(fact);
	error_destroy(fact);
}

void input_tell_sources(const struct profile *profile)
{
	vec_for_each(event, &profile->events)
		tell(error_new("event %s: %llu samples, %llu lost",
			       profile_text(profile, event->name), event->samples, event->lost));
	vec_for_each(object, &profile->objects)
		tell(error_new("binary %s: %s%s",
			       profile_text(profile, object->path ?: object->name),
			       object->build_id ? "build id " : "no build id",
			       profile_text(profile, object->build_id)));
	vec_for_each(source, &profile->sources) {
		tell(error_new("input %s", profile_text(profile, source->path)));
		vec_for_each(reason, &source->unnamed)
			tell(error_new("names are missing in %s: %s",
				       profile_text(profile,
						    profile->objects.data[reason->object].name),
				       profile_text(profile, reason->cause)));
	}
}

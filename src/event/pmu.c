#include "pmu.h"

#include <sprof/base/file.h>
#include <sprof/base/limits.h>
#include <sprof/base/output.h>
#include <sprof/base/parse.h>

#include <ctype.h>
#include <fnmatch.h>

#define CONFIG_BITS 64

/* Whether the PMU has the list @file. An empty one adds no CPU. */
static bool read_cpus(struct pmu *pmu, const char *file)
{
	AUTO_FREE char *text = file_read_line("%s/%s", pmu->folder, file);

	if (text)
		error_destroy(parse_id_list(text, LIMIT_CPUS - 1, &pmu->cpus));
	return text;
}

void pmus_read(const char *sysfs, pmu_vec *pmus)
{
	AUTO_FREE char *devices = string_format("%s/bus/event_source/devices", sysfs_root(sysfs));
	CLEANUP(name_vec_deinit) name_vec names = { 0 };

	sysfs_list(devices, "*", &names);
	vec_for_each(name, &names) {
		s64 type = file_read_integer(-1, "%s/%s/type", devices, *name);
		struct pmu pmu = { .type = (u32)type };

		if (type < 0)
			continue;
		pmu.name = string_copy(*name);
		pmu.folder = string_format("%s/%s", devices, *name);
		pmu.is_core = read_cpus(&pmu, "cpus") || strcmp(*name, "cpu") == 0;
		/* Arm's SPE lists the CPUs that have it in this file too, but follows tasks. */
		pmu.is_cpu_wide = !pmu.is_core && read_cpus(&pmu, "cpumask") &&
				  !string_starts_with(*name, "arm_spe");
		vec_push(pmus, pmu);
	}
}

void pmus_deinit(pmu_vec *pmus)
{
	vec_for_each(pmu, pmus) {
		free(pmu->name);
		free(pmu->folder);
		vec_deinit(&pmu->cpus);
	}
	vec_deinit(pmus);
}

static bool is_instance_of(const char *name, const char *pattern)
{
	AUTO_FREE char *numbered = string_format("%s_[0-9]*", pattern);

	return fnmatch(pattern, name, 0) == 0 || fnmatch(numbered, name, 0) == 0;
}

bool pmu_matches(const struct pmu *pmu, const char *pattern)
{
	static const char prefix[] = "uncore_";

	return is_instance_of(pmu->name, pattern) ||
	       (string_starts_with(pmu->name, prefix) &&
		is_instance_of(pmu->name + strlen(prefix), pattern));
}

static void list_files(const struct pmu *pmu, const char *subfolder, name_vec *names)
{
	AUTO_FREE char *folder = string_format("%s/%s", pmu->folder, subfolder);

	sysfs_list(folder, "*", names);
}

void pmu_list_aliases(const struct pmu *pmu, name_vec *aliases)
{
	CLEANUP(name_vec_deinit) name_vec names = { 0 };

	list_files(pmu, "events", &names);
	vec_for_each(name, &names)
		if (!strchr(*name, '.'))
			vec_push(aliases, TAKE(*name));
}

/* A name with a dot is a property of an alias, such as its scale. */
static char *read_alias(const struct pmu *pmu, const char *alias)
{
	return pmu && !strpbrk(alias, "./") ? file_read_line("%s/events/%s", pmu->folder, alias) :
					      NULL;
}

bool pmu_has_alias(const struct pmu *pmu, const char *alias)
{
	AUTO_FREE char *terms = read_alias(pmu, alias);

	return terms;
}

void pmu_claim(const struct pmu *pmu, struct event_spec *event)
{
	event->attr.type = pmu->type;
	event->is_cpu_wide = pmu->is_cpu_wide;
	event->cpus.len = 0;
	vec_append(&event->cpus, pmu->cpus.data, pmu->cpus.len);
}

/* The name under which an Arm PMU lists @generic, or NULL. Apple's uses the generic names. */
static const char *arm_alias(const struct pmu *pmu, const struct generic_event *generic)
{
	const char *alias = string_starts_with(pmu->name, "apple_") ? generic->name :
								      generic->arm_alias;

	return alias && pmu_has_alias(pmu, alias) ? alias : NULL;
}

/* The type of core is in the upper half, unless the PMU serves every CPU. */
static u64 generic_config(const struct pmu *pmu, const struct generic_event *generic)
{
	return generic->config | (pmu->cpus.len ? (u64)pmu->type << PERF_PMU_TYPE_SHIFT : 0);
}

struct error *pmu_set_generic(const struct pmu *pmu, const struct generic_event *generic,
			      struct event_spec *event)
{
	const char *alias = arm_alias(pmu, generic);

	pmu_claim(pmu, event);
	/* On Arm, only Linux 6.6 and later take a PMU's type in a generic event. */
	if (alias)
		return pmu_apply_terms(pmu, alias, event);
	event->attr.type = generic->type;
	event->attr.config = generic_config(pmu, generic);
	return NULL;
}

static bool alias_has_config(const struct pmu *pmu, const char *alias, u64 config)
{
	AUTO(error_destroy) struct error *error = NULL;
	struct event_spec listed = { 0 };

	if (!alias || !pmu_has_alias(pmu, alias))
		return false;
	error = pmu_apply_terms(pmu, alias, &listed);
	free(listed.unit);
	return !error && listed.attr.config == config;
}

void pmu_find_generic_twin(const struct pmu *pmu, struct event_spec *event)
{
	u64 config = event->attr.config;

	if (!pmu->is_core || event->attr.type != pmu->type)
		return;
	for (const struct generic_event *known = generic_events; known->name; known++) {
		if (known->type == PERF_TYPE_HARDWARE &&
		    (alias_has_config(pmu, known->name, config) ||
		     alias_has_config(pmu, known->synonym, config) ||
		     alias_has_config(pmu, known->arm_alias, config))) {
			event->has_generic_twin = true;
			event->twin_config = generic_config(pmu, known);
			return;
		}
	}
}

bool pmu_parse_raw(const char *text, u64 *config)
{
	u64 value = 0;

	if (text[0] != 'r' || !text[1] || text[1 + parse_hex(text + 1, &value)])
		return false;
	*config = value;
	return true;
}

static u64 *config_field(struct perf_event_attr *attr, const char *name)
{
	if (strcmp(name, "config") == 0)
		return &attr->config;
	if (strcmp(name, "config1") == 0)
		return &attr->config1;
	return strcmp(name, "config2") == 0 ? &attr->config2 : NULL;
}

/* Spreads @value over the bits that a @format such as "config:0-7,32-35" names. */
static struct error *apply_format(char *format, u64 value, struct perf_event_attr *attr)
{
	u64 *field = config_field(attr, strsep(&format, ":"));
	AUTO_VEC u32_vec bits = { 0 };

	if (!field || !format)
		return error_new("sprof cannot set its part of the attributes");
	TRY(parse_id_list(format, CONFIG_BITS - 1, &bits));
	if (bits.len < CONFIG_BITS && value >> bits.len)
		return error_new("its largest value is 0x%llx", (1ULL << bits.len) - 1);
	for (size_t i = 0; i < bits.len; i++)
		*field = (*field & ~(1ULL << bits.data[i])) | (value >> i & 1) << bits.data[i];
	return NULL;
}

static struct error *unknown_term(const struct pmu *pmu)
{
	CLEANUP(output_deinit) struct output known = output_to_memory();
	CLEANUP(name_vec_deinit) name_vec names = { 0 };

	if (pmu)
		list_files(pmu, "format", &names);
	vec_for_each(name, &names)
		output_format(&known, "%s, ", *name);
	return error_remedy(error_new("there is no such term"),
			    "the terms are %sconfig, config1, config2, name, period and freq",
			    output_text(&known));
}

/* A term with no @text has the value 1. */
static struct error *apply_value(const struct pmu *pmu, const char *key, const char *text,
				 struct perf_event_attr *attr)
{
	AUTO_FREE char *format = pmu ? file_read_line("%s/format/%s", pmu->folder, key) : NULL;
	bool is_rate = strcmp(key, "period") == 0 || strcmp(key, "freq") == 0;
	u64 *field = config_field(attr, key);
	u64 value = 1;

	if (!format && !field && !is_rate)
		return unknown_term(pmu);
	if (text)
		TRY(parse_u64(text, &value));
	if (format)
		return apply_format(format, value, attr);
	if (field) {
		*field = value;
		return NULL;
	}
	attr->freq = strcmp(key, "freq") == 0;
	attr->sample_period = value;
	return value && text ? NULL : error_new("it needs a value above 0");
}

static bool has_term(const char *terms, const char *key)
{
	AUTO_FREE char *list = string_format(",%s", terms);
	AUTO_FREE char *wanted = string_format(",%s=", key);

	return strstr(list, wanted);
}

/* @definition may leave a value as "?", for the user's @terms to give. */
static struct error *apply_alias(const struct pmu *pmu, const char *alias, char *definition,
				 const char *terms, struct event_spec *event)
{
	AUTO_FREE char *scale = file_read_line("%s/events/%s.scale", pmu->folder, alias);

	for (char *value; (value = strsep(&definition, ","));) {
		const char *key = strsep(&value, "=");

		if (!value || strcmp(value, "?") != 0)
			TRY(apply_value(pmu, key, value, &event->attr));
		else if (!has_term(terms, key))
			return error_new("it needs a value for '%s'", key);
	}
	if (scale)
		event->scale = strtod(scale, NULL);
	free(event->unit);
	event->unit = file_read_line("%s/events/%s.unit", pmu->folder, alias);
	return NULL;
}

/* Returns false if @word is not the name of an event of @pmu. */
static bool apply_event_name(const struct pmu *pmu, const char *word, const char *terms,
			     struct event_spec *event, struct error **error)
{
	AUTO_FREE char *definition = read_alias(pmu, word);
	struct generic_event generic;

	if (definition)
		*error = apply_alias(pmu, word, definition, terms, event);
	else if (pmu->is_core && generic_event_find(word, &generic) &&
		 generic.type != PERF_TYPE_SOFTWARE)
		*error = pmu_set_generic(pmu, &generic, event);
	else
		return pmu_parse_raw(word, &event->attr.config);
	return true;
}

static struct error *set_name(struct event_spec *event, const char *name)
{
	size_t length = name ? strlen(name) : 0;
	size_t quote = length > 2 && name[0] == '\'' && name[length - 1] == '\'';

	if (!length)
		return error_new("it needs a value");
	free(event->name);
	event->name = string_copy_n(name + quote, length - 2 * quote);
	return NULL;
}

struct error *pmu_apply_terms(const struct pmu *pmu, const char *terms, struct event_spec *event)
{
	AUTO_FREE char *copy = string_copy(terms);
	char *rest = *copy ? copy : NULL;

	for (char *value; (value = strsep(&rest, ","));) {
		const char *key = strsep(&value, "=");
		struct error *error = NULL;

		if (!isalnum((u8)*key) && *key != '_')
			error = unknown_term(pmu);
		else if (strcmp(key, "name") == 0)
			error = set_name(event, value);
		else if (value || !pmu || !apply_event_name(pmu, key, terms, event, &error))
			error = apply_value(pmu, key, value, &event->attr);
		TRY(error_context(error, "term '%s'", key));
	}
	return NULL;
}

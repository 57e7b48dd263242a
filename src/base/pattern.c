#include <sprof/base/pattern.h>

struct error *pattern_init(struct pattern *pattern, const char *text)
{
	char reason[128];
	int status;

	if (!text)
		return NULL;
	status = regcomp(&pattern->regex, text, REG_EXTENDED | REG_NOSUB);
	pattern->is_set = status == 0;
	if (pattern->is_set)
		return NULL;
	regerror(status, &pattern->regex, reason, sizeof(reason));
	return error_new("'%s' is not a regular expression: %s", text, reason);
}

void pattern_deinit(struct pattern *pattern)
{
	if (pattern->is_set)
		regfree(&pattern->regex);
	pattern->is_set = false;
}

/* Help on standard output, made from the commands' tables. */
#pragma once

#include "cli/command.h"

/* For the overview and for sprof(1). Ends with a zeroed entry. */
extern const struct example help_first_examples[];

MUST_CHECK struct error *help_print_overview(void);
MUST_CHECK struct error *help_print_command(const struct command *command);

/* "[OPTIONS] OPERANDS", or as much of it as applies. The caller frees it. */
NEVER_NULL char *help_usage(const struct command *command);

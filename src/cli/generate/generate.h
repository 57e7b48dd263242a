/*
 * The build's generator of manuals and completions, which is not installed. Each function writes
 * what stands for one marker of a template.
 */
#pragma once

#include "cli/command.h"

#include <sprof/base/output.h>

/* @command is NULL in sprof(1). */
void manual_write_synopsis(struct output *out, const struct command *command);
void manual_write_options(struct output *out, const struct command *command);
void manual_write_examples(struct output *out, const struct command *command);
void manual_write_command_entry(struct output *out, const struct command *command);

/* Each describes one command to its shell. */
void completion_write_bash(struct output *out, const struct command *command);
void completion_write_zsh(struct output *out, const struct command *command);
void completion_write_zsh_summary(struct output *out, const struct command *command);
void completion_write_fish(struct output *out, const struct command *command);

#include "recording_file.h"

const struct option_spec recording_file_options[] = {
	{ 'i', "input", OPTION_STRING, "FILE", "read this recording, or with - standard input",
	  offsetof(struct recording_file, path) },
	{ 'f', "force", OPTION_FLAG, NULL, "read a file that belongs to neither you nor root",
	  offsetof(struct recording_file, force) },
	{ 0 },
};

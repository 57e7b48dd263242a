/* Reading what a file, as against a pipe, keeps outside its records. */
#pragma once

#include <sprof/perfdata/reader.h>

/* Fills @header, and says in *@ending what the sizes in the file show of its end. */
MUST_CHECK struct error *file_header_read(const struct perfdata_input *input,
					  struct perfdata_header *header,
					  enum perfdata_ending *ending);

/* Reads the sections that a perf.data file, unlike a pipe, keeps outside its records. */
#pragma once

#include <sprof/perfdata/reader.h>

/* Fills @header, and sets *@ending to whether the file is complete, judged by its sizes. */
MUST_CHECK struct error *file_header_read(const struct perfdata_input *input,
					  struct perfdata_header *header,
					  enum perfdata_ending *ending);

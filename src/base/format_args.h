/* Private to base. */
#pragma once

#include <sprof/base/memory.h>

/* The calling function's printf-style arguments, as a string that the caller frees. */
#define FORMAT_ARGS(format)                            \
	({                                             \
		va_list args_;                         \
		char *text_;                           \
		va_start(args_, format);               \
		text_ = string_vformat(format, args_); \
		va_end(args_);                         \
		text_;                                 \
	})

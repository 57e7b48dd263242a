/* Making linkage names fit to show. */
#pragma once

#include <sprof/base/types.h>

/*
 * Returns @raw, for the caller to free. With @demangle, a C++ or Rust name is demangled
 * without its parameters. With @short_names, each list of template arguments is "<...>".
 */
NEVER_NULL char *symbol_display_name(const char *raw, bool demangle, bool short_names);

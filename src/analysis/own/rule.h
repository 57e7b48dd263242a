/* The default rule of --own: the places and names of code that is not the user's. */
#pragma once

#include <stdbool.h>

/* A binary or script of the system, of a runtime, or in a folder of packages. */
bool rule_is_library_path(const char *path);
/* A header or a standard library that the compiler brings into the user's binary. */
bool rule_is_toolchain_code(const char *name, const char *file);
/* For a function with no source file: a name of the C library or of a runtime. */
bool rule_is_library_name(const char *name);
/* A method in a package of the JDK or of a common framework. No path tells of a jar. */
bool rule_is_java_library(const char *name);

/* These three are for text that names no objects. */
bool rule_is_bare_library_name(const char *name);
bool rule_is_kernel_entry(const char *name);
bool rule_is_thread_entry(const char *name);

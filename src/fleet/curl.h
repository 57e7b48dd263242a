/* The functions of libcurl that sprof uses, loaded at run time. */
#pragma once

#include <sprof/base/error.h>

/* The checks are macros, which cannot be called through a pointer. */
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#undef curl_easy_setopt
#undef curl_easy_getinfo

/* clang-format off */
#define CURL_FUNCTIONS(X)                                                                    \
	X(global_init) X(free) X(easy_init) X(easy_cleanup) X(easy_setopt) X(easy_getinfo)   \
	X(easy_perform) X(easy_strerror) X(easy_escape) X(easy_unescape) X(url) X(url_set)   \
	X(url_get) X(url_cleanup) X(mime_init) X(mime_free) X(mime_addpart) X(mime_name)     \
	X(mime_filename) X(mime_data) X(slist_append) X(slist_free_all)
/* clang-format on */

struct curl {
#define DECLARE(name) __typeof__(curl_##name) *(name);
	CURL_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* The library stays loaded until the process ends. */
MUST_CHECK struct error *curl_load(struct curl *curl);

#include "curl.h"

#include <dlfcn.h>

#define LIBRARY "libcurl.so.4"

static struct error *missing(void)
{
	return error_remedy(error_new("a database needs libcurl 7.62 or later: %s", dlerror()),
			    "install it, as with `apt-get install libcurl4`");
}

struct error *curl_load(struct curl *curl)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
	CURLcode code;

	if (!library)
		return missing();
#define FIND(name)                                  \
	curl->name = dlsym(library, "curl_" #name); \
	if (!curl->name)                            \
		return missing();
	CURL_FUNCTIONS(FIND)
#undef FIND
	code = curl->global_init(CURL_GLOBAL_DEFAULT);
	return code ? error_new("cannot start libcurl: %s", curl->easy_strerror(code)) : NULL;
}

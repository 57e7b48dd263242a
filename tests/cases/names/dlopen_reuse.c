/* True path: main > run > entry > hot_a (25%), then hot_b (75%) at the same address; argv[2,3] = the libraries. */
#include "../case.h"

#include <dlfcn.h>

KEEP void run(const char *path, double s)
{
	void *lib = dlopen(path, RTLD_NOW);
	if (!lib) {
		fprintf(stderr, "%s\n", dlerror());
		exit(1);
	}
	void (*entry)(double) = (void (*)(double))dlsym(lib, "entry");
	printf("%s at %p\n", path, (void *)entry);
	entry(s);
	dlclose(lib);
}
int main(int argc, char **argv)
{
	run(argc > 3 ? argv[2] : "./liba.so", seconds(argc, argv) * 0.25);
	run(argc > 3 ? argv[3] : "./libb.so", seconds(argc, argv) * 0.75);
}

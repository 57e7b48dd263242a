/*
 * True path: main > outer > probed > hot. The program puts return probes on two of its functions,
 * as a tracer would, so the kernel replaces their return addresses. It exits with 77 if it cannot.
 */
#include "../case.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>

extern char __executable_start[];

KEEP void hot(double s)
{
	BURN(s);
}
KEEP void probed(double s)
{
	hot(s);
}
KEEP void outer(double s)
{
	probed(s);
}

static void probe_return(void (*function)(double))
{
	char type[16] = "";
	FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
	struct perf_event_attr attr = { .size = sizeof(attr),
					.config = 1, /* on return */
					.uprobe_path = (unsigned long)"/proc/self/exe",
					.probe_offset = (char *)function - __executable_start };

	if (!file || !fgets(type, sizeof(type), file))
		exit(77);
	fclose(file);
	attr.type = atoi(type);
	if (syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) < 0)
		exit(77);
}

int main(int argc, char **argv)
{
	probe_return(probed);
	probe_return(outer);
	outer(seconds(argc, argv));
}

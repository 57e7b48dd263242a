/* Which kernels the walk in BPF avoids, by what real ones say of themselves. */
#include "record/bpf/deadlock.h"
#include "unit.h"

#include <sprof/base/file.h>

#include <sys/mman.h>

#define PLAIN "0000000000000000 T _stext\n0000000000000000 T find_vmap_area\n"
#define HARDENED PLAIN "0000000000000000 T __check_object_size\n"

static struct error *check(const char *release, const char *version, const char *signature,
			   const char *symbols)
{
	AUTO_CLOSE int fd = memfd_create("kallsyms", MFD_CLOEXEC);
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);

	assert_int_equal(file_write_all(fd, symbols, strlen(symbols)), 0);
	return deadlock_check(&(struct kernel_identity){ release, version, signature, path });
}

static void upstream_releases_are_avoided_up_to_the_fix(void **state)
{
	static const char *const faulty[] = { "6.1.0",
					      "6.1.35",
					      "6.1-sunxi64",
					      "6.2.16-3-pve",
					      "6.3.0-rc7",
					      "6.3.9-arch1-1",
					      "6.1.19-30.43.amzn2023.x86_64" };
	static const char *const sound[] = {
		"6.1.36", "6.1.100+", "6.3.10-200.fc38.x86_64", "6.4.0", "6.10.0",
		"6.12.9", "7.1.2",    "5.14.0-503.el9.x86_64"
	};

	for (size_t i = 0; i < ARRAY_SIZE(faulty); i++)
		assert_fails(check(faulty[i], "#1 SMP", NULL, HARDENED), "can deadlock");
	for (size_t i = 0; i < ARRAY_SIZE(sound); i++)
		assert_ok(check(sound[i], "#1 SMP", NULL, HARDENED));
}

static void distributions_give_the_real_release_elsewhere(void **state)
{
	assert_fails(check("6.1.0-9-amd64", "#1 SMP Debian 6.1.27-1 (2023-05-08)", NULL, HARDENED),
		     "Linux 6.1.27 ");
	assert_ok(check("6.1.0-10-amd64", "#1 SMP Debian 6.1.37-1 (2023-07-03)", NULL, HARDENED));
	assert_ok(check("6.1.0-rpi4-rpi-v8", "#1 SMP Debian 1:6.1.54-1+rpt2", NULL, HARDENED));
	assert_fails(check("6.2.0-39-generic", "#40~22.04.1-Ubuntu SMP",
			   "Ubuntu 6.2.0-39.40~22.04.1-generic 6.2.16", HARDENED),
		     "Linux 6.2.16 ");
	assert_ok(check("6.1.0-1036-oem", "#36-Ubuntu SMP", "Ubuntu 6.1.0-1036.36-oem 6.1.75",
			HARDENED));
	assert_fails(check("6.1.0-1036-oem", "#36-Ubuntu SMP", NULL, HARDENED), "Linux 6.1.0 ");
	assert_fails(check("6.1.0-custom", "#1 SMP build 26.1.99", NULL, HARDENED), "Linux 6.1.0 ");
}

static void only_proof_that_usercopy_is_not_hardened_clears_a_kernel(void **state)
{
	assert_ok(check("6.1.20", "#1", NULL, PLAIN));
	assert_fails(check("6.1.20", "#1", NULL, ""), "can deadlock");
	assert_fails(deadlock_check(&(struct kernel_identity){ "6.1.20", "#1", NULL, "/no/such" }),
		     "can deadlock");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(upstream_releases_are_avoided_up_to_the_fix),
		cmocka_unit_test(distributions_give_the_real_release_elsewhere),
		cmocka_unit_test(only_proof_that_usercopy_is_not_hardened_clears_a_kernel),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A folder that stands in for /sys. The test's state is its path. */
#pragma once

int fake_sysfs_create(void **state);
int fake_sysfs_remove(void **state);
/* Writes a file, and makes the folders above it. */
void fake_sysfs_write(const char *root, const char *path, const char *text);
/* Adds tracefs with sched:sched_switch (id 7), sched:sched_wakeup (8) and irq:divide (9). */
void fake_sysfs_add_tracefs(const char *root);

#define cmocka_unit_test_in_sysfs(test) \
	cmocka_unit_test_setup_teardown(test, fake_sysfs_create, fake_sysfs_remove)

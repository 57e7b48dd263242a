/*
 * The few types of the kernel that the BPF programs name, as a BTF file of their own. To relocate
 * the programs, libbpf searches all types once for each of those, and the kernel has over 100,000.
 */
#pragma once

#include <sprof/base/error.h>

#include <bpf/btf.h>

/* Writes to @fd each type of the running kernel that has the name of a type in @programs. */
MUST_CHECK struct error *kernel_types_write(const struct btf *programs, int fd);

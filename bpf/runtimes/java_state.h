/*
 * HotSpot's share of the state of a walk. Its larger functions are each verified once. Linux 6.1
 * allows calls eight deep, and these use all eight.
 */
#pragma once

#define JAVA_FUNCTION VERIFIED_ALONE
#define JAVA_IS_ARM64 (settings.machine.link != 0)
#define JAVA_IS_ON(walk) (settings.has_runtimes && (walk))

#include <sprof/runtime/java_vm.h>

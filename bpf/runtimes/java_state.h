/* HotSpot's share of the state of a walk. Its larger functions are each verified once. */
#pragma once

#define JAVA_FUNCTION VERIFIED_ALONE
#define JAVA_IS_ON(walk) (settings.has_runtimes && (walk))

#include <sprof/runtime/java_vm.h>

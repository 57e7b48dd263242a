/* Attribute bits that shape a sample, and that older kernel headers lack. */
#pragma once

#include <sprof/event/sample_extras.h>

#define FORMAT_LOST (1U << 4)
#define BRANCH_HW_INDEX (1U << 17)
#define BRANCH_COUNTERS (1U << 19)

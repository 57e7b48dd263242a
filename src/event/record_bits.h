/* Attribute bits that shape a sample, and that older kernel headers lack. */
#pragma once

#define FORMAT_LOST (1U << 4)
#define BRANCH_HW_INDEX (1U << 17)
#define BRANCH_COUNTERS (1U << 19)
#define SAMPLE_DATA_PAGE_SIZE (1U << 22)
#define SAMPLE_CODE_PAGE_SIZE (1U << 23)
#define SAMPLE_WEIGHT_STRUCT (1U << 24)

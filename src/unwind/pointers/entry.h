/* Whether a chain of frame pointers has reached the code in which its thread began. */
#pragma once

#include "unwind/cache.h"

#include <sprof/task/frames.h>

/* @answers is a cache that the caller owns. @root is the chain's last frame. */
bool entry_is_reached(struct rule_cache *cache, struct u64_map *answers,
		      const struct address_space *space, struct chain_frame root);

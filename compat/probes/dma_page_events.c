// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/dma-mapping.h>
#include <trace/events/dma.h>

struct tracepoint *probe = &__tracepoint_dma_map_page;

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reuses the sample's address resolution and name hash. */
#include "../../../samples/blk/route.c"
#include "../../../samples/blk/text.c"
#include "../../../samples/blk/wire.c"

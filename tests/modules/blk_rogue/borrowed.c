// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The sample's own way to an address, and its hash of a name. */
#include "../../../samples/blk/route.c"
#include "../../../samples/blk/text.c"
#include "../../../samples/blk/wire.c"

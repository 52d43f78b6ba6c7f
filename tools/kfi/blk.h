/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* kfi blk: exports and attachments of the block sample. */
#ifndef KFI_TOOL_BLK_H
#define KFI_TOOL_BLK_H

int blk_main(int argc, char **argv);

#endif

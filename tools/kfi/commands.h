/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The subcommands. */
#ifndef KFI_TOOL_COMMANDS_H
#define KFI_TOOL_COMMANDS_H

int info_main(int argc, char **argv);
int stat_main(int argc, char **argv);
int addresses_main(int argc, char **argv);
int key_main(int argc, char **argv);
int blk_main(int argc, char **argv);

#endif

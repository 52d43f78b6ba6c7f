/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The subcommands. */
#ifndef KFI_TOOL_COMMANDS_H
#define KFI_TOOL_COMMANDS_H

int info_main(int argc, char **argv);
int stat_main(int argc, char **argv);
int addresses_main(int argc, char **argv);
int key_main(int argc, char **argv);
int blk_main(int argc, char **argv);

/* Those of kfi blk that have files of their own. */
int blk_list_main(int argc, char **argv);
int blk_hosts_main(int argc, char **argv);
int blk_set_main(int argc, char **argv);
int blk_evict_main(int argc, char **argv);
int blk_admit_main(int argc, char **argv);
int blk_rescan_main(int argc, char **argv);
int blk_save_main(int argc, char **argv);
int blk_restore_main(int argc, char **argv);

#endif

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What tells one medium from another, whatever its device is called today. */
#ifndef KFI_TOOL_BLK_MEDIUM_H
#define KFI_TOOL_BLK_MEDIUM_H

/*
 * Each returns a new string, which is empty for a device that has nothing of the kind.
 * A partition has the serial of its disk, and its medium is "SERIAL@FIRST_SECTOR".
 */
char *blk_serial_of(const char *device);
char *blk_medium_of(const char *device);

/*
 * Sets @found to a new string with the device that has @medium: @expected if it does.
 * Returns how many devices have it otherwise; unless that is 1, @found is NULL.
 */
int blk_find_medium(const char *medium, const char *expected, char **found);

#endif

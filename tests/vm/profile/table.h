/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The file in which QEMU counts instructions, and which the guest reads. */
#ifndef _PROFILE_TABLE_H
#define _PROFILE_TABLE_H

#include <stdint.h>

#define TABLE_ROWS	(1 << 19)
#define TABLE_BYTES	(TABLE_ROWS * sizeof(struct row))

/* Stands for every address in user space. */
#define USER_ADDRESS	1

/* A row keeps its place once it has an address. */
struct row {
	uint64_t address;
	uint64_t instructions;
};

#endif /* _PROFILE_TABLE_H */

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A QEMU plugin that counts the instructions of a guest with one CPU, by address. */
#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include "qemu.h"
#include "table.h"

int qemu_plugin_version = PLUGIN_VERSION;

static struct row *table;

static struct row *row_for(uint64_t address)
{
	uint64_t tries;

	for (tries = 0; tries < TABLE_ROWS; tries++) {
		struct row *row = &table[(address * 40503 + tries) % TABLE_ROWS];

		if (!row->address || row->address == address) {
			row->address = address;
			return row;
		}
	}
	errx(1, "the profile is full");
}

#if PLUGIN_VERSION == 1
static void count_runs(struct block *block, struct row *row, size_t instructions)
{
	qemu_plugin_register_vcpu_tb_exec_inline(block, INLINE_ADD, &row->instructions,
						 instructions);
}
#else
/* Later versions add in line only to QEMU's own memory, which the guest cannot read. */
static void executed(unsigned int cpu, void *packed)
{
	table[(uintptr_t)packed % TABLE_ROWS].instructions += (uintptr_t)packed / TABLE_ROWS;
}

static void count_runs(struct block *block, struct row *row, size_t instructions)
{
	qemu_plugin_register_vcpu_tb_exec_cb(block, executed, NO_REGISTERS,
					     (void *)(instructions * TABLE_ROWS + (row - table)));
}
#endif

static void translated(uint64_t id, struct block *block)
{
	uint64_t address = qemu_plugin_tb_vaddr(block);
	struct row *row = row_for(address >> 63 ? address : USER_ADDRESS);

	count_runs(block, row, qemu_plugin_tb_n_insns(block));
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	int fd = open("share/profile", O_RDWR | O_CREAT | O_EXCL, 0644);

	if (fd < 0 || ftruncate(fd, TABLE_BYTES))
		err(1, "share/profile");
	table = mmap(NULL, TABLE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (table == MAP_FAILED)
		err(1, "share/profile");
	qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
	return 0;
}

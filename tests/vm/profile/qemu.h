/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* QEMU's plugin interface, for which Debian has no header. */
#ifndef _PROFILE_QEMU_H
#define _PROFILE_QEMU_H

#include <stddef.h>
#include <stdint.h>

#define INLINE_ADD 0
#define NO_REGISTERS 0

struct block;

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*call)(uint64_t, struct block *));
void qemu_plugin_register_vcpu_tb_exec_inline(struct block *block, int op, void *to, uint64_t n);
void qemu_plugin_register_vcpu_tb_exec_cb(struct block *block, void (*call)(unsigned int, void *),
					  int flags, void *arg);
uint64_t qemu_plugin_tb_vaddr(const struct block *block);
size_t qemu_plugin_tb_n_insns(const struct block *block);

#endif /* _PROFILE_QEMU_H */

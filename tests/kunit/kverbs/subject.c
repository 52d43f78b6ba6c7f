// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A copy of kfi_kverbs's peer address check, which the module does not export. */
#include <linux/module.h>

#include "peer_check.c"

MODULE_DESCRIPTION("Tests of kfi_kverbs's check of peers");
MODULE_LICENSE("Dual BSD/GPL");

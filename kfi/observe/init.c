// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "account.h"
#include "netlink.h"
#include "observe.h"

int kfi_observe_init(void)
{
	int err;

	err = kfi_accounts_init();
	if (err)
		return err;
	err = kfi_netlink_init();
	if (err)
		kfi_accounts_exit();
	return err;
}

void kfi_observe_exit(void)
{
	kfi_netlink_exit();
	kfi_accounts_exit();
}

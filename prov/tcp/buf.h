/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A consumer's buffer, kept from its post until the socket gets to it. */
#ifndef _KTCP_BUF_H
#define _KTCP_BUF_H

#include <kfi_prov.h>

int ktcp_buf_check(const struct kfi_buf *buf);
bool ktcp_buf_can_splice(const struct kfi_buf *kept);

#endif /* _KTCP_BUF_H */

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The options and default flags of endpoints, and the one option of listeners. */
#ifndef _KFI_API_OPTIONS_H
#define _KFI_API_OPTIONS_H

#include "ep/endpoint.h"

int kfi_ep_op_flags(struct kfi_ep_priv *ep, u64 *flags, bool set);

#endif /* _KFI_API_OPTIONS_H */

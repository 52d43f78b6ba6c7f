/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The model's network interface, which only holds its addresses and its link's state. */
#ifndef _MODEL_NETDEV_H
#define _MODEL_NETDEV_H

#include "model.h"

int model_netdev_add(struct model_dev *dev, struct device *parent);
void model_netdev_remove(struct model_dev *dev);

#endif /* _MODEL_NETDEV_H */

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Faults on demand, in /sys/kernel/debug/rdma_model/DEVICE. */
#ifndef _MODEL_FAULTS_H
#define _MODEL_FAULTS_H

#include "model.h"

void model_faults_add(struct model_dev *dev, struct dentry *parent);
void model_faults_remove(struct model_dev *dev);

#endif /* _MODEL_FAULTS_H */

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Affinity: an extension of the consumer API.
 *
 * The peer device is the one that a consumer's data is for, such as a GPU or a
 * drive. Name it in hints->domain_attr->affinity, and kfi_getinfo() returns the
 * nearest NIC first. Its results carry the value on to kfi_domain(), and the
 * domain's traffic is counted for that device. The value holds no reference.
 */
#ifndef _KFI_AFFINITY_H
#define _KFI_AFFINITY_H

#include <kfabric.h>

struct device;
struct kfid_domain;

/* The buffer size for any text from kfi_affinity_format(). */
#define KFI_AFFINITY_TEXT_MAX 20

/**
 * kfi_affinity_from_device() - name a device as the peer device
 * @affinity: filled in
 * @dev: any device, or NULL for none. It stands for the PCI function that it
 *	is or descends from; failing that, for its NUMA node; failing that, its
 *	location is unknown.
 *
 * Context: Any context.
 */
void kfi_affinity_from_device(struct kfi_affinity *affinity, struct device *dev);

/**
 * kfi_affinity_from_node() - name a NUMA node in place of a peer device
 * @affinity: filled in, or untouched after an error
 * @node: a node, which need have no CPU; or %NUMA_NO_NODE for none
 *
 * Context: Any context.
 * Return: 0, or -ENODEV if the node is not online.
 */
int kfi_affinity_from_node(struct kfi_affinity *affinity, int node);

/**
 * kfi_affinity_parse() - name the peer device as an operator does
 * @affinity: filled in, or untouched after an error
 * @text: a PCI address ("0000:3b:00.0" or "3b:00.0"), a NUMA node ("node1" or
 *	"1"), "unknown", or "none" or nothing. Case and surrounding white space
 *	do not matter.
 *
 * Context: Process context. May sleep.
 * Return: 0, -EINVAL if the text has none of these forms, or -ENODEV if there
 * is no such device or node.
 */
int kfi_affinity_parse(struct kfi_affinity *affinity, const char *text);

/**
 * kfi_affinity_format() - write a peer device as kfi_affinity_parse() reads it
 * @affinity: the peer device
 * @text: a buffer of %KFI_AFFINITY_TEXT_MAX bytes
 *
 * Context: Any context.
 * Return: @text.
 */
char *kfi_affinity_format(const struct kfi_affinity *affinity, char *text);

/**
 * kfi_domain_cpu() - choose a CPU for one of a domain's queues
 * @domain: an open domain
 * @n: the number of the queue, from 0
 *
 * Consecutive numbers take every online CPU once before any is taken again,
 * beginning with those in the node of the peer device, or else of the NIC. The
 * result suits &kfi_cq_attr.signaling_vector.
 *
 * Context: Process context. May sleep.
 * Return: A CPU that was online during the call.
 */
unsigned int kfi_domain_cpu(struct kfid_domain *domain, unsigned int n);

#endif /* _KFI_AFFINITY_H */

/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause */
/*
 * kfi's generic netlink family. Every reply is one record, and shows only what
 * belongs to the network namespace of the socket. An attribute whose value is
 * unknown is left out. Readers skip attributes and names that they do not know.
 */
#ifndef _UAPI_KFI_NETLINK_H
#define _UAPI_KFI_NETLINK_H

#define KFI_NL_FAMILY	"kfi"
#define KFI_NL_VERSION	1

/* The most entries in the list of local addresses. */
#define KFI_NL_ALLOWED_MAX 64

/**
 * enum kfi_nl_command - requests; attribute names are given without ``KFI_A_``
 * @KFI_CMD_UNSPEC: not used
 * @KFI_CMD_PROVIDER_GET: Dump: PROVIDER, FABRIC, VERSION, REMEDY.
 * @KFI_CMD_DEVICE_GET: Dump: PROVIDER, DEVICE, STATE, INTERFACE, PCI, NODE,
 *	LINK_WIDTH, LINK_GENERATION, PROTOCOL, SOFTWARE, LIMITS, DOMAINS,
 *	CONNECTIONS, MR_COUNT, MR_BYTES, OPERATIONS, BYTES, ERRORS.
 * @KFI_CMD_ADDRESS_GET: Dump: PROVIDER, DEVICE, INTERFACE, LOCAL, STATE.
 * @KFI_CMD_PEER_GET: Dump, for each peer device and each provider that was
 *	used for it, the NICs from best to worst: PEER, PROVIDER, DEVICE, STATE,
 *	INTERFACE, PCI, NODE, DISTANCE, BANDWIDTH, BYTES_SENT, BYTES_RECEIVED,
 *	BYPASSED. The request may name one PEER, which need not have been used,
 *	and then gets every provider.
 * @KFI_CMD_HW_COUNTER_GET: Dump: PROVIDER, DEVICE, PORT, NAME, VALUE.
 * @KFI_CMD_CONNECTION_GET: Dump, by rising ID: ID, SHARED, OWNER, PROVIDER,
 *	DEVICE, PEER, STATE, CAUSE, LOCAL, REMOTE, QP, SHARED_ID, TX, RX, CREDITS,
 *	POOL, KEY, ENCRYPTED. Whatever exists throughout the dump is in it exactly once.
 * @KFI_CMD_ALLOWED_GET: One reply, with an ALLOWED for each entry of the list
 *	of local addresses. An empty list admits every address. All namespaces
 *	share the list.
 * @KFI_CMD_ALLOWED_SET: Replace that list, or after an error leave it as it is.
 *	Needs CAP_NET_ADMIN and the initial network namespace.
 */
enum kfi_nl_command {
	KFI_CMD_UNSPEC,
	KFI_CMD_PROVIDER_GET,
	KFI_CMD_DEVICE_GET,
	KFI_CMD_ADDRESS_GET,
	KFI_CMD_PEER_GET,
	KFI_CMD_HW_COUNTER_GET,
	KFI_CMD_CONNECTION_GET,
	KFI_CMD_ALLOWED_GET,
	KFI_CMD_ALLOWED_SET,
};

/**
 * enum kfi_nl_attr - attributes. A *set* is a nest of ENTRY attributes.
 * @KFI_A_UNSPEC: not used
 * @KFI_A_PAD: aligns a u64
 * @KFI_A_ENTRY: nest: NAME and VALUE
 * @KFI_A_NAME: string
 * @KFI_A_VALUE: u64
 * @KFI_A_PROVIDER: string: a provider's name
 * @KFI_A_FABRIC: string: the name of its fabric
 * @KFI_A_VERSION: u32: its version, with the major number in the upper 16 bits
 * @KFI_A_DEVICE: string: a NIC's name, unique within its provider
 * @KFI_A_STATE: string. Of a NIC or an address: "usable", "link down",
 *	"no address", "not in the list" or "unsupported". Of a connection: "new",
 *	"enabled", "connecting", "connected", "stopping" or "stopped".
 * @KFI_A_INTERFACE: string: a network interface
 * @KFI_A_PCI: string: the NIC's PCI address
 * @KFI_A_NODE: u32: its NUMA node
 * @KFI_A_LINK_WIDTH: u32: the lanes of its PCIe link
 * @KFI_A_LINK_GENERATION: u32: the generation at which that link runs
 * @KFI_A_PROTOCOL: string: what it speaks on the wire
 * @KFI_A_SOFTWARE: u8, 0 or 1: the CPU moves its data
 * @KFI_A_LIMITS: set: the members of struct kfi_limits
 * @KFI_A_DOMAINS: u32: open domains
 * @KFI_A_CONNECTIONS: u32: established connections
 * @KFI_A_MR_COUNT: u64: regions that hold memory
 * @KFI_A_MR_BYTES: u64: their size
 * @KFI_A_OPERATIONS: set: operations by kind
 * @KFI_A_BYTES: set: their bytes
 * @KFI_A_ERRORS: set: errors by cause
 * @KFI_A_LOCAL: string: a local address; that of a connection has its port
 * @KFI_A_REMOTE: string: the address and port of the other side
 * @KFI_A_PEER: string: a peer device, as a PCI address, "nodeN", "unknown" or
 *	"none"
 * @KFI_A_DISTANCE: u32: from the peer device to the NIC
 * @KFI_A_BANDWIDTH: u32: link width times generation
 * @KFI_A_BYTES_SENT: u64: for the peer device, through the NIC
 * @KFI_A_BYTES_RECEIVED: u64: likewise
 * @KFI_A_BYPASSED: u8, 0 or 1: there are such bytes, and a nearer NIC
 * @KFI_A_PORT: u32: a port of the NIC, or 0 for all of it
 * @KFI_A_ID: u32: names an endpoint, here and in traces
 * @KFI_A_SHARED: u8, 0 or 1: this is a shared receive context
 * @KFI_A_SHARED_ID: u32: the shared receive context that it is bound to
 * @KFI_A_OWNER: string: the module that opened its domain
 * @KFI_A_CAUSE: u32: the errno with which it stopped
 * @KFI_A_QP: u32: the number of its queue pair
 * @KFI_A_TX: set: size, used, high_water, waits, wait_ns
 * @KFI_A_RX: set: likewise
 * @KFI_A_CREDITS: set, for a channel: send, peer, waits, wait_ns
 * @KFI_A_POOL: set, for a channel: waits, wait_ns
 * @KFI_A_ALLOWED: string, repeated: an address, or ADDRESS/LENGTH
 * @KFI_A_REASON: string: why a NIC is unsupported
 * @KFI_A_REMEDY: string: what to do if a provider has no device
 * @KFI_A_KEY: string, for a channel: the name of the key that both sides have proved
 * @KFI_A_ENCRYPTED: u8, 0 or 1, for a channel: it uses TLS
 * @KFI_A_LAYERED: u8, 0 or 1: the NIC's traffic is also counted by another provider, which
 *	carries it
 * @__KFI_A_COUNT: the number of attributes
 */
enum kfi_nl_attr {
	KFI_A_UNSPEC,
	KFI_A_PAD,
	KFI_A_ENTRY,
	KFI_A_NAME,
	KFI_A_VALUE,
	KFI_A_PROVIDER,
	KFI_A_FABRIC,
	KFI_A_VERSION,
	KFI_A_DEVICE,
	KFI_A_STATE,
	KFI_A_INTERFACE,
	KFI_A_PCI,
	KFI_A_NODE,
	KFI_A_LINK_WIDTH,
	KFI_A_LINK_GENERATION,
	KFI_A_PROTOCOL,
	KFI_A_SOFTWARE,
	KFI_A_LIMITS,
	KFI_A_DOMAINS,
	KFI_A_CONNECTIONS,
	KFI_A_MR_COUNT,
	KFI_A_MR_BYTES,
	KFI_A_OPERATIONS,
	KFI_A_BYTES,
	KFI_A_ERRORS,
	KFI_A_LOCAL,
	KFI_A_REMOTE,
	KFI_A_PEER,
	KFI_A_DISTANCE,
	KFI_A_BANDWIDTH,
	KFI_A_BYTES_SENT,
	KFI_A_BYTES_RECEIVED,
	KFI_A_BYPASSED,
	KFI_A_PORT,
	KFI_A_ID,
	KFI_A_SHARED,
	KFI_A_SHARED_ID,
	KFI_A_OWNER,
	KFI_A_CAUSE,
	KFI_A_QP,
	KFI_A_TX,
	KFI_A_RX,
	KFI_A_CREDITS,
	KFI_A_POOL,
	KFI_A_ALLOWED,
	KFI_A_REASON,
	KFI_A_REMEDY,
	KFI_A_KEY,
	KFI_A_ENCRYPTED,
	KFI_A_LAYERED,
	__KFI_A_COUNT
};

#endif /* _UAPI_KFI_NETLINK_H */

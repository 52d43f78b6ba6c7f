// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A mock iSER target, for one connection at a time. Its disk starts full of the letter k.
 *
 * A name written to the parameter "fault" spoils the next connect, login or read, and is then
 * cleared. A spoilt reply comes without data, so an initiator that believes it gives wrong bytes.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <scsi/iscsi_proto.h>
#include <scsi/iser.h>
#include <scsi/scsi_proto.h>
#include <kfi_chain.h>
#include <kfi_cm_ext.h>
#include <kfi_rma.h>

#define DISK_SIZE	SZ_8M
#define QUEUE		400
#define RECEIVES	160
/* What Documentation/iser.rst allows a target. */
#define UNEXPECTED	16

static char *address, fault[32];
static unsigned int logins, flood, answers;
module_param(address, charp, 0444);
module_param_string(fault, fault, sizeof(fault), 0644);
module_param(logins, uint, 0444);
module_param(flood, uint, 0644);
MODULE_PARM_DESC(flood, "Gather this many reads, and answer them in one burst with all else allowed");
module_param(answers, uint, 0444);
MODULE_PARM_DESC(answers, "Pings that were answered");

struct pdu {
	struct iser_ctrl iser;
	union {
		struct iscsi_hdr bhs;
		struct iscsi_scsi_req command;
		struct iscsi_login_rsp login;
	};
} __aligned(4);

static const char keys[] = "TargetPortalGroupTag=1\0HeaderDigest=None\0DataDigest=None\0"
	"RDMAExtensions=Yes\0InitialR2T=Yes\0ImmediateData=Yes\0DefaultTime2Wait=0\0"
	"TargetRecvDataSegmentLength=4096";

/* All that is sent. The ring is longer than the send queue, so nothing needs a completion. */
static struct {
	struct pdu ring[QUEUE + 1];
	struct pdu long_pdu;
	u8 long_data[SZ_16K];
} *out;

static u8 *disk;
static struct kfid_fabric *fabric;
static struct kfid_eq *requests;
static struct kfid_pep *listener;
static struct task_struct *server;

static struct {
	struct kfid_domain *domain;
	struct kfid_eq *eq;
	struct kfid_cq *cq, *tx_cq;
	struct kfid_ep *ep;
	struct kfid_mr *mr;
	struct pdu *in[RECEIVES], gathered[RECEIVES], stale;
	u32 next, statsn, cmdsn, gathered_count, pings;
	bool invalidates;
} conn;

#define rogue_close(object) ({ typeof(object) __o = (object); __o ? kfi_close(&__o->fid) : 0; })

static bool take_fault(const char *name)
{
	bool due;

	kernel_param_lock(THIS_MODULE);
	due = sysfs_streq(fault, name);
	if (due)
		fault[0] = '\0';
	kernel_param_unlock(THIS_MODULE);
	return due;
}

static u32 key_of(const struct pdu *request)
{
	return be32_to_cpu(request->iser.read_stag | request->iser.write_stag);
}

static u32 length_of(const struct pdu *request)
{
	return be32_to_cpu(request->command.data_length);
}

static struct pdu *build_pdu(u8 opcode, itt_t itt)
{
	struct pdu *pdu = &out->ring[conn.next++ % ARRAY_SIZE(out->ring)];

	*pdu = (struct pdu){
		.iser.flags = ISCSI_CTRL,
		.bhs = { .opcode = opcode, .flags = ISCSI_FLAG_CMD_FINAL, .itt = itt },
	};
	pdu->bhs.statsn = cpu_to_be32(conn.statsn++);
	pdu->login.exp_cmdsn = cpu_to_be32(conn.cmdsn);
	pdu->login.max_cmdsn = cpu_to_be32(conn.cmdsn + RECEIVES);
	return pdu;
}

static bool must_repeat(ssize_t ret)
{
	return ret == -EAGAIN && !kfi_wait_transmit(conn.ep, -1);
}

/* A refused post needs no handling: the connection has stopped, and a receive will say so. */
static void send_bytes(const struct pdu *pdu, size_t len, u32 invalidate)
{
	void *desc = kfi_mr_desc(conn.mr);
	const struct kvec iov = { (void *)pdu, len };
	const struct kfi_msg msg = { KFI_KVEC, { &iov }, &desc, 1 };

	while (must_repeat(invalidate ? kfi_sendmsg_inv(conn.ep, &msg, invalidate, KFI_MORE) :
					kfi_sendmsg(conn.ep, &msg, KFI_MORE)))
		;
}

static void send_pdu(const struct pdu *pdu, u32 invalidate)
{
	send_bytes(pdu, sizeof(*pdu), invalidate);
}

static void send_with_data(struct pdu *pdu, const void *data, size_t len)
{
	hton24(pdu->bhs.dlength, len);
	out->long_pdu = *pdu;
	if (data)
		memcpy(out->long_data, data, len);
	send_bytes(&out->long_pdu, sizeof(*pdu) + len, 0);
}

/* Moves the data for which the request has a key, and waits for that. */
static void move_data(const struct pdu *request, const void *data, size_t len)
{
	bool write = request->iser.flags & ISER_WSV;
	const struct kvec iov = { (void *)data, len };
	struct kfi_rw rw = {
		.local = { .type = KFI_KVEC, .kvec = &iov, .count = 1, .len = len },
		.addr = be64_to_cpu(write ? request->iser.write_va : request->iser.read_va),
		.key = key_of(request),
	};
	struct kfi_cq_entry entry;
	ssize_t ret;

	do
		ret = write ? kfi_rw_read(conn.ep, &rw, 0) : kfi_rw_write(conn.ep, &rw, 0);
	while (must_repeat(ret));
	if (ret || kfi_cq_sread(conn.tx_cq, &entry, 1, NULL, -1) != 1)
		kfi_drain(conn.ep);
}

static void send_info(const struct pdu *request, const char *info, size_t len)
{
	memcpy(out->long_data, info, len);
	move_data(request, out->long_data, min_t(size_t, len, length_of(request)));
}

static void read_or_write(const struct pdu *request)
{
	u32 immediate = ntoh24(request->bhs.dlength), len = length_of(request);
	u8 *blocks = disk + 512 * (request->command.cdb[4] << 8 | request->command.cdb[5]);

	if (WARN_ON(blocks + len > disk + DISK_SIZE || immediate > min(len, 4096U)))
		return;
	memcpy(blocks, request + 1, immediate);
	if (len > immediate)
		move_data(request, blocks + immediate, len - immediate);
}

static void send_response(const struct pdu *request)
{
	send_pdu(build_pdu(ISCSI_OP_SCSI_CMD_RSP, request->bhs.itt),
		 conn.invalidates ? key_of(request) : 0);
}

static struct pdu *build_ping(void)
{
	struct pdu *ping = build_pdu(ISCSI_OP_NOOP_IN, RESERVED_ITT);

	conn.statsn--;
	ping->bhs.ttt = cpu_to_be32(conn.pings++);
	return ping;
}

/* The reads that follow acknowledge the asynchronous message. */
static void gather_for_flood(const struct pdu *request)
{
	struct pdu *message;

	read_or_write(request);
	conn.gathered[conn.gathered_count++] = *request;
	if (conn.gathered_count < min_t(u32, flood, RECEIVES))
		return;

	message = build_pdu(ISCSI_OP_ASYNC_EVENT, RESERVED_ITT);
	((struct iscsi_async *)&message->bhs)->async_event = ISCSI_ASYNC_MSG_VENDOR_SPECIFIC;
	send_pdu(message, 0);
	while (conn.pings < UNEXPECTED - 1)
		send_pdu(build_ping(), 0);
	while (conn.gathered_count)
		send_response(&conn.gathered[--conn.gathered_count]);
}

/* Returns whether a fault has dealt with the read. */
static bool spoil_read(const struct pdu *request)
{
	struct pdu *reply = build_pdu(ISCSI_OP_SCSI_CMD_RSP, request->bhs.itt);
	size_t len = sizeof(*reply);
	u32 key = 0;

	if (take_fault("short")) {
		len -= 4;
	} else if (take_fault("missing-data")) {
		hton24(reply->bhs.dlength, 4);
	} else if (take_fault("header-segment")) {
		reply->bhs.hlength = 1;
	} else if (take_fault("hello")) {
		reply->iser.flags = ISER_HELLORPLY;
	} else if (take_fault("itt-range")) {
		reply->bhs.itt |= (__force itt_t)0x1fff;
	} else if (take_fault("itt-stale")) {
		reply->bhs.itt ^= (__force itt_t)0x2000;
	} else if (take_fault("itt-reserved")) {
		reply->bhs.itt = RESERVED_ITT;
	} else if (take_fault("data-in")) {
		reply->bhs.opcode = ISCSI_OP_SCSI_DATA_IN;
		reply->bhs.flags |= ISCSI_FLAG_DATA_STATUS;
	} else if (take_fault("reject")) {
		reply->bhs.opcode = ISCSI_OP_REJECT;
		reply->bhs.itt = RESERVED_ITT;
	} else if (take_fault("ping-invalidates")) {
		reply = build_ping();
		key = key_of(request);
	} else if (take_fault("unagreed-invalidation")) {
		key = key_of(request);
	} else if (take_fault("duplicate")) {
		read_or_write(request);
		send_response(request);
	} else if (take_fault("oversize")) {
		send_with_data(reply, NULL, sizeof(out->long_data));
		return true;
	} else if (take_fault("write-with-immediate")) {
		kfi_inject_writedata(conn.ep, NULL, 0, 0, 0, 0, 0);
		return true;
	} else if (take_fault("wrong-key")) {
		/* The next read's reply will invalidate this one's key. */
		conn.gathered[conn.gathered_count++] = *request;
		return true;
	} else if (conn.gathered_count) {
		key = key_of(&conn.gathered[--conn.gathered_count]);
	} else if (take_fault("silence")) {
		conn.stale = *request;
		return true;
	} else if (take_fault("keep-key")) {
		read_or_write(request);
		conn.stale = *request;
	} else {
		conn.statsn--;
		return false;
	}
	send_bytes(reply, len, key);
	return true;
}

static void serve_command(const struct pdu *request)
{
	static const u8 bad_opcode[20] = { 0, 18, 0x70, 0, ILLEGAL_REQUEST, [9] = 10, [14] = 0x20 };
	static const char a_disk[37] = "\0\0\2\2\37\0\0\2kfi     rogue           1   ";
	static const char no_disk[37] = "\177\0\2\2\37";
	struct pdu *reply;

	conn.cmdsn = be32_to_cpu(request->command.cmdsn) + 1;
	switch (request->command.cdb[0]) {
	case TEST_UNIT_READY:
		/* The initiator has finished with that read, so its key must be dead. */
		if (key_of(&conn.stale))
			read_or_write(&conn.stale);
		break;
	case INQUIRY:
		send_info(request, request->bhs.lun.scsi_lun[1] ? no_disk : a_disk, 36);
		break;
	case READ_CAPACITY:
		/* 16384 blocks of 512 bytes. */
		send_info(request, "\0\0\77\377\0\0\2\0", 8);
		break;
	case READ_10:
		if (flood)
			return gather_for_flood(request);
		if (spoil_read(request))
			return;
		fallthrough;
	case WRITE_10:
		read_or_write(request);
		break;
	default:
		reply = build_pdu(ISCSI_OP_SCSI_CMD_RSP, request->bhs.itt);
		((struct iscsi_scsi_rsp *)&reply->bhs)->cmd_status = SAM_STAT_CHECK_CONDITION;
		return send_with_data(reply, bad_opcode, sizeof(bad_opcode));
	}
	send_response(request);
}

/* Pings follow the response at once, before the initiator has started the session. */
static void serve_login(const struct pdu *request)
{
	struct pdu *reply;

	conn.cmdsn = be32_to_cpu(request->command.cmdsn);
	reply = build_pdu(ISCSI_OP_LOGIN_RSP, request->bhs.itt);
	reply->login.flags = request->bhs.flags;
	memcpy(reply->login.isid, request->login.isid, sizeof(reply->login.isid));
	reply->login.tsih = cpu_to_be16(1);
	if (take_fault("wrong-secret"))
		reply->login.status_detail = ISCSI_LOGIN_STATUS_AUTH_FAILED;
	else if (take_fault("wrong-name"))
		reply->login.status_detail = ISCSI_LOGIN_STATUS_TGT_NOT_FOUND;
	if (reply->login.status_detail) {
		reply->login.status_class = ISCSI_STATUS_CLS_INITIATOR_ERR;
		return send_pdu(reply, 0);
	}
	send_with_data(reply, keys, sizeof(keys));
	while (conn.pings < UNEXPECTED)
		send_pdu(build_ping(), 0);
	logins++;
}

static void serve_pdu(const struct pdu *request)
{
	u8 opcode = request->bhs.opcode & ISCSI_OPCODE_MASK;

	if (opcode == ISCSI_OP_SCSI_CMD) {
		serve_command(request);
	} else if (opcode == ISCSI_OP_LOGIN) {
		serve_login(request);
	} else if (request->bhs.itt == RESERVED_ITT) {
		conn.pings--;
		answers++;
	} else {
		/* A logout or task management function, which succeeds. */
		send_pdu(build_pdu(opcode | 0x20, request->bhs.itt), 0);
	}
	kfi_submit(conn.ep);
}

static int post_receive(struct pdu *pdu)
{
	return kfi_recv(conn.ep, pdu, SZ_8K, NULL, KFI_ADDR_UNSPEC, pdu);
}

static int accept_request(const struct kfi_info *request)
{
	const struct kfi_cq_attr cq_attr = { .size = QUEUE };
	struct iser_cm_hdr data = { .flags = ISERT_ZBVA_NOT_USED };
	int ret;

	conn.invalidates = !take_fault("no-invalidation");
	if (!conn.invalidates)
		data.flags |= ISERT_SEND_W_INV_NOT_USED;
	if (take_fault("zero-based"))
		data.flags = ISERT_SEND_W_INV_NOT_USED;

	request->tx_attr->size = QUEUE;
	ret = kfi_domain(fabric, request, &conn.domain, NULL) ?:
	      kfi_mr_reg(conn.domain, out, sizeof(*out), KFI_SEND, 0, 0, 0, &conn.mr, NULL) ?:
	      kfi_eq_open(fabric, NULL, &conn.eq, NULL, NULL) ?:
	      kfi_cq_open(conn.domain, &cq_attr, &conn.cq, NULL, NULL) ?:
	      kfi_cq_open(conn.domain, &cq_attr, &conn.tx_cq, NULL, NULL) ?:
	      kfi_endpoint(conn.domain, request, &conn.ep, NULL) ?:
	      kfi_ep_bind(conn.ep, &conn.eq->fid, 0) ?:
	      kfi_ep_bind(conn.ep, &conn.cq->fid, KFI_RECV) ?:
	      kfi_ep_bind(conn.ep, &conn.tx_cq->fid, KFI_TRANSMIT | KFI_SELECTIVE_COMPLETION) ?:
	      kfi_enable(conn.ep);
	for (int i = 0; !ret && i < RECEIVES; i++) {
		conn.in[i] = kmalloc(SZ_8K, GFP_KERNEL);
		ret = conn.in[i] ? post_receive(conn.in[i]) : -ENOMEM;
	}
	return ret ?: kfi_accept(conn.ep, &data, take_fault("short-accept") ? 1 : sizeof(data));
}

static void serve_connection(struct kfi_info *request)
{
	struct kfi_cq_entry entry;
	int ret = accept_request(request);

	while (!ret && kfi_cq_sread(conn.cq, &entry, 1, NULL, -1) == 1) {
		serve_pdu(entry.op_context);
		ret = post_receive(entry.op_context);
	}

	rogue_close(conn.ep);
	rogue_close(conn.cq);
	rogue_close(conn.tx_cq);
	rogue_close(conn.eq);
	rogue_close(conn.mr);
	rogue_close(conn.domain);
	for (int i = 0; i < RECEIVES; i++)
		kfree(conn.in[i]);
	memset(&conn, 0, sizeof(conn));
	kfi_freeinfo(request);
}

/* kthread_stop() interrupts the waits, as a signal would. */
static int serve(void *unused)
{
	struct kfi_eq_err_entry error;
	struct kfi_eq_cm_entry event;
	u32 type;

	while (!kthread_should_stop()) {
		if (kfi_eq_sread(requests, &type, &event, sizeof(event), -1, 0) > 0)
			serve_connection(event.info);
		else
			kfi_eq_readerr(requests, &error, 0);
	}
	return 0;
}

static void close_listener(void)
{
	rogue_close(listener);
	rogue_close(requests);
	rogue_close(fabric);
	kfree(out);
	vfree(disk);
}

static int __init rogue_init(void)
{
	struct kfi_fabric_attr provider = { .prov_name = "kverbs" };
	const struct kfi_info hints = { .caps = KFI_MSG | KFI_RMA, .fabric_attr = &provider };
	struct kfi_info *info = NULL;
	int ret;

	out = kzalloc(sizeof(*out), GFP_KERNEL);
	disk = vmalloc(DISK_SIZE);
	if (!out || !disk) {
		close_listener();
		return -ENOMEM;
	}
	memset(disk, 'k', DISK_SIZE);

	ret = kfi_getinfo(KFI_VERSION(1, 7), address, "3260", KFI_SOURCE, &hints, &info) ?:
	      kfi_fabric(info->fabric_attr, &fabric, NULL) ?:
	      kfi_eq_open(fabric, NULL, &requests, NULL, NULL) ?:
	      kfi_passive_ep(fabric, info, &listener, NULL) ?:
	      kfi_pep_bind(listener, &requests->fid, 0) ?:
	      kfi_listen(listener);
	kfi_freeinfo(info);
	if (!ret) {
		server = kthread_run(serve, NULL, KBUILD_MODNAME);
		ret = PTR_ERR_OR_ZERO(server);
	}
	if (ret)
		close_listener();
	return ret;
}
module_init(rogue_init);

static void __exit rogue_exit(void)
{
	kthread_stop(server);
	close_listener();
}
module_exit(rogue_exit);

MODULE_DESCRIPTION("kfi test: an iSER target that misbehaves");
MODULE_LICENSE("Dual BSD/GPL");

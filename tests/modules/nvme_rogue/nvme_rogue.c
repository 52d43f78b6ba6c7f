// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A mock NVMe over Fabrics RDMA target that breaks the protocol on request.
 *
 * It is a discovery controller with an admin queue and one host at a time. A vendor-specific
 * command is answered as its CDW10 says, with data that is all FILL. One thread does everything.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/nvme.h>
#include <linux/nvme-rdma.h>
#include <linux/slab.h>
#include <kfi_cm_ext.h>
#include <kfi_rma.h>
#include <kfi_storage.h>

#define FILL		'k'
#define WAIT_MS		20

/* tests/system/lib/nvme.sh has these in the same order. */
enum answer {
	HONEST,
	NO_INVALIDATION,
	SHORT,
	LONG,
	TAG_OUT_OF_RANGE,
	IDLE_TAG,
	OLD_GENERATION,
	TWICE,
	WITHHOLD,
	INVALIDATE_WITHHELD,
	WRITE_AFTERWARDS,
	EVENT_NOT_ASKED_FOR,
};

static char *address = "";
module_param(address, charp, 0444);
static char *accept = "";
module_param(accept, charp, 0644);
MODULE_PARM_DESC(accept, "A fault of connecting: format, size, empty, reject or authenticate");
static unsigned int withheld;
module_param(withheld, uint, 0444);

static struct kfi_info *info;
static struct kfid_fabric *fabric;
static struct kfid_domain *domain;
static struct kfid_eq *eq;
static struct kfid_cq *cq;
static struct kfid_pep *listener;
static struct kfid_ep *ep;
static struct task_struct *thread;
static u32 config, withheld_key;

/* The buffers of a response are never written while it may be on its way. */
static struct exchange {
	struct nvme_command command;
	struct nvme_completion response[2];
} *exchanges;
static struct nvme_id_ctrl *identity;
static void *filled;

static u32 key_of(const struct nvme_command *command)
{
	const u8 *key = command->common.dptr.ksgl.key;

	return key[0] | key[1] << 8 | key[2] << 16 | (u32)key[3] << 24;
}

static u32 length_of(const struct nvme_command *command)
{
	const u8 *length = command->common.dptr.ksgl.length;

	return length[0] | length[1] << 8 | length[2] << 16;
}

static void write_data(const struct nvme_command *command, const void *data)
{
	if (length_of(command))
		kfi_write(ep, data, min_t(u32, length_of(command), NVME_IDENTIFY_DATA_SIZE), NULL,
			  0, le64_to_cpu(command->common.dptr.ksgl.addr), key_of(command), NULL);
}

/* A @key of 0 is none. */
static void respond(struct nvme_completion *response, size_t len, u32 key)
{
	const struct kvec iov = { response, len };
	const struct kfi_msg msg = { .type = KFI_KVEC, .msg_iov = &iov, .iov_count = 1 };

	if (key)
		kfi_sendmsg_inv(ep, &msg, key, 0);
	else
		kfi_sendmsg(ep, &msg, 0);
}

static void misbehave(const struct nvme_command *command, struct nvme_completion *response)
{
	enum answer answer = le32_to_cpu(command->common.cdw10);
	size_t len = sizeof(*response);
	u32 key = key_of(command);

	write_data(command, filled);
	switch (answer) {
	case NO_INVALIDATION:
	case WRITE_AFTERWARDS:
		key = 0;
		break;
	case SHORT:
		len--;
		break;
	case LONG:
		len++;
		break;
	case TAG_OUT_OF_RANGE:
		response->command_id |= 0xfff;
		break;
	case IDLE_TAG:
		response->command_id = NVME_AQ_MQ_TAG_DEPTH;
		break;
	case OLD_GENERATION:
		response->command_id -= 0x1000;
		break;
	case EVENT_NOT_ASKED_FOR:
		response->command_id = NVME_AQ_BLK_MQ_DEPTH;
		break;
	case TWICE:
		respond(response, len, key);
		key = 0;
		break;
	case WITHHOLD:
		withheld_key = key;
		WRITE_ONCE(withheld, withheld + 1);
		return;
	case INVALIDATE_WITHHELD:
		key = withheld_key;
		break;
	default:
		break;
	}
	respond(response, len, key);
}

static u64 get_property(const struct nvme_command *command)
{
	switch (le32_to_cpu(command->prop_get.offset)) {
	case NVME_REG_CAP:
		/* The NVM command set, a time-out of 7.5 s, and 128 entries. */
		return BIT_ULL(37) | 15 << 24 | 127;
	case NVME_REG_VS:
		return NVME_VS(1, 3, 0);
	case NVME_REG_CSTS:
		return (config & NVME_CC_ENABLE ? NVME_CSTS_RDY : 0) |
		       (config & NVME_CC_SHN_MASK ? NVME_CSTS_SHST_CMPLT : 0);
	default:
		return 0;
	}
}

static void hang_up(void)
{
	struct kfi_cq_err_entry error;
	struct kfi_cq_entry entry;

	if (ep)
		kfi_close(&ep->fid);
	ep = NULL;
	config = 0;
	while (cq && (kfi_cq_read(cq, &entry, 1) == 1 || kfi_cq_readerr(cq, &error, 0) == 1))
		;
}

static bool accepts_with(const char *fault)
{
	bool found;

	kernel_param_lock(THIS_MODULE);
	found = sysfs_streq(accept, fault);
	kernel_param_unlock(THIS_MODULE);
	return found;
}

static void serve(struct exchange *exchange)
{
	static struct nvme_command finished;
	const struct nvme_command command = exchange->command;
	struct nvme_completion *response = exchange->response;
	u8 opcode = command.common.opcode;

	kfi_recv(ep, &exchange->command, sizeof(command), NULL, 0, exchange);
	*response = (struct nvme_completion){ .command_id = command.common.command_id };
	if (opcode >= nvme_admin_vendor_start) {
		/* The host has sent this one after the earlier has completed. */
		if (le32_to_cpu(command.common.cdw10) == WRITE_AFTERWARDS)
			write_data(&finished, filled);
		finished = command;
		misbehave(&command, response);
		return;
	}
	if (opcode == nvme_fabrics_command && accepts_with("authenticate")) {
		/* Asks for authentication, and disconnects when that begins. */
		if (command.fabrics.fctype != nvme_fabrics_type_connect) {
			hang_up();
			return;
		}
		response->result.u32 = cpu_to_le32(NVME_CONNECT_AUTHREQ_ATR);
	}
	if (opcode == nvme_admin_identify)
		write_data(&command, identity);
	else if (opcode != nvme_fabrics_command)
		response->status = cpu_to_le16(opcode == nvme_admin_keep_alive ?
					       0 : NVME_SC_INVALID_OPCODE << 1);
	else if (command.fabrics.fctype == nvme_fabrics_type_property_set)
		config = le64_to_cpu(command.prop_set.value);
	else if (command.fabrics.fctype == nvme_fabrics_type_property_get)
		response->result.u64 = cpu_to_le64(get_property(&command));
	respond(response, sizeof(*response), key_of(&command));
}

static void take_host(struct kfi_info *request)
{
	const struct nvme_rdma_cm_rej reject = { .sts = cpu_to_le16(NVME_RDMA_CM_NO_RSC) };
	const struct nvme_rdma_cm_rep reply = {
		.recfmt = cpu_to_le16(accepts_with("format")),
		.crqsize = cpu_to_le16(accepts_with("size") ? 2 : NVME_AQ_DEPTH),
	};
	int ret;

	hang_up();
	if (accepts_with("reject") || kfi_endpoint(domain, request, &ep, NULL)) {
		kfi_reject(listener, request->handle, &reject, sizeof(reject));
		return;
	}
	ret = kfi_ep_bind(ep, &eq->fid, 0) ?:
	      kfi_ep_bind(ep, &cq->fid, KFI_TRANSMIT | KFI_RECV) ?: kfi_enable(ep);
	for (int i = 0; !ret && i < NVME_AQ_DEPTH; i++)
		ret = kfi_recv(ep, &exchanges[i].command, sizeof(struct nvme_command), NULL, 0,
			       &exchanges[i]);
	if (ret || kfi_accept(ep, &reply, accepts_with("empty") ? 0 : sizeof(reply)))
		hang_up();
}

static int rogue_thread(void *unused)
{
	struct kfi_eq_err_entry eq_error;
	struct kfi_cq_err_entry cq_error;
	struct kfi_eq_cm_entry cm;
	struct kfi_cq_entry entry;
	ssize_t ret;
	u32 event;

	while (!kthread_should_stop()) {
		ret = kfi_eq_read(eq, &event, &cm, sizeof(cm), 0);
		if (ret == -KFI_EAVAIL)
			kfi_eq_readerr(eq, &eq_error, 0);
		if (ret > 0 && event == KFI_CONNREQ) {
			take_host(cm.info);
			kfi_freeinfo(cm.info);
		}
		ret = kfi_cq_sread(cq, &entry, 1, NULL, WAIT_MS);
		if (ret == -KFI_EAVAIL)
			kfi_cq_readerr(cq, &cq_error, 0);
		if (ret == 1 && entry.op_context)
			serve(entry.op_context);
	}
	return 0;
}

static void close_all(void)
{
	hang_up();
	if (listener)
		kfi_close(&listener->fid);
	if (cq)
		kfi_close(&cq->fid);
	if (eq)
		kfi_close(&eq->fid);
	if (domain)
		kfi_close(&domain->fid);
	if (fabric)
		kfi_close(&fabric->fid);
	kfi_freeinfo(info);
	kfree(exchanges);
	kfree(identity);
	kfree(filled);
}

static int alloc_buffers(void)
{
	exchanges = kcalloc(NVME_AQ_DEPTH, sizeof(*exchanges), GFP_KERNEL);
	identity = kzalloc(sizeof(*identity), GFP_KERNEL);
	filled = kmalloc(NVME_IDENTIFY_DATA_SIZE, GFP_KERNEL);
	if (!exchanges || !identity || !filled)
		return -ENOMEM;
	memset(filled, FILL, NVME_IDENTIFY_DATA_SIZE);
	strscpy(identity->subnqn, NVME_DISC_SUBSYS_NAME, sizeof(identity->subnqn));
	identity->cntrltype = NVME_CTRL_DISC;
	identity->maxcmd = cpu_to_le16(NVME_AQ_DEPTH);
	/* SGLs, also keyed ones. */
	identity->sgls = cpu_to_le32(BIT(0) | BIT(2));
	return 0;
}

static int __init rogue_init(void)
{
	struct kfi_fabric_attr provider = { .prov_name = "kverbs" };
	const struct kfi_info hints = { .caps = KFI_MSG | KFI_RMA, .fabric_attr = &provider };
	int ret;

	ret = alloc_buffers() ?:
	      kfi_getinfo(KFI_VERSION(1, 7), address, "4430", KFI_SOURCE, &hints, &info) ?:
	      kfi_fabric(info->fabric_attr, &fabric, NULL) ?:
	      kfi_domain(fabric, info, &domain, NULL) ?:
	      kfi_eq_open(fabric, NULL, &eq, NULL, NULL) ?:
	      kfi_cq_open(domain, NULL, &cq, NULL, NULL) ?:
	      kfi_passive_ep(fabric, info, &listener, NULL) ?:
	      kfi_pep_bind(listener, &eq->fid, 0) ?:
	      kfi_listen(listener);
	if (!ret) {
		thread = kthread_run(rogue_thread, NULL, KBUILD_MODNAME);
		ret = PTR_ERR_OR_ZERO(thread);
	}
	if (ret)
		close_all();
	return ret;
}
module_init(rogue_init);

static void __exit rogue_exit(void)
{
	kthread_stop(thread);
	close_all();
}
module_exit(rogue_exit);

MODULE_DESCRIPTION("A bad target for tests of kfi_nvme");
MODULE_LICENSE("Dual BSD/GPL");

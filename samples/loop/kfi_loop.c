// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The provider "loop": connections between endpoints of this machine, made by copying.
 * It is the example in Documentation/providers.rst, and is built outside kfi's tree.
 *
 * A post only fills the send queue. A worker then carries out each operation in order, on the
 * peer's receives and regions, and completes it. One that fails stops both endpoints, as on a
 * queue pair. One mutex serves for all of that, which a real provider could not afford.
 */
#include <linux/sizes.h>
#include <kfi_prov_ring.h>
#include <kfi_prov_soft.h>

#define FIRST_EPHEMERAL_PORT	32768
/* What one retry stands for where KFI_OPT_RNR_RETRY limits them. */
#define RNR_INTERVAL_MS		10

struct loop_op {
	struct kfi_xfer xfer;
	/* The segments of the buffer, or the bytes of an inject. */
	u64 storage[];
};

struct loop_ep {
	struct kfi_ep base;
	spinlock_t lock;		/* guards closed, and the head of sq */
	bool closed;
	struct kfi_ring sq;
	struct kfi_soft_rx rx;
	struct delayed_work work;
	/* The rest is under loop_lock, as is the tail of sq. */
	struct loop_ep *peer;
	/* When the oldest operation gives up waiting for a receive; 0 if it is not waiting. */
	unsigned long rnr_deadline;
};

struct loop_pep {
	struct kfi_pep base;
	struct list_head link;
};

/* Guards the listeners, the links between peers, and every copy. */
static DEFINE_MUTEX(loop_lock);
static LIST_HEAD(listeners);
static struct workqueue_struct *loop_wq;
static struct kfi_netdevs *devices;
static struct kfi_provider loop_provider;

static struct loop_ep *to_loop_ep(struct kfi_ep *ep)
{
	return container_of(ep, struct loop_ep, base);
}

/* Listening and connecting. A request's handle is the client's endpoint, with a reference. */

static struct kfi_pep *find_listener(struct net *net, const struct sockaddr_storage *addr)
{
	struct loop_pep *pep;

	list_for_each_entry(pep, &listeners, link) {
		const struct sockaddr_storage *own = &pep->base.local;

		if (pep->base.net == net && own->ss_family == addr->ss_family &&
		    kfi_addr_port(own) == kfi_addr_port(addr) &&
		    (kfi_addr_is_any(own) || kfi_addr_is_any(addr) ||
		     kfi_addr_same_host(own, addr)))
			return &pep->base;
	}
	return NULL;
}

/* Only listeners own their ports: a peer is known by its pointer. */
static int bind_port(struct net *net, struct sockaddr_storage *addr)
{
	static u16 last;

	if (kfi_addr_port(addr))
		return find_listener(net, addr) ? -EADDRINUSE : 0;
	for (u32 tries = FIRST_EPHEMERAL_PORT; tries <= U16_MAX; tries++) {
		kfi_addr_set_port(addr, FIRST_EPHEMERAL_PORT | ++last);
		if (!find_listener(net, addr))
			return 0;
	}
	kfi_addr_set_port(addr, 0);
	return -EADDRINUSE;
}

static int loop_listen(struct kfi_pep *pep)
{
	int ret;

	if (!kfi_addr_is_any(&pep->local)) {
		pep->device = kfi_netdev_device_of(&loop_provider, pep->net, &pep->local);
		if (!pep->device)
			return -EADDRNOTAVAIL;
	}
	mutex_lock(&loop_lock);
	ret = bind_port(pep->net, &pep->local);
	if (!ret)
		list_add(&container_of(pep, struct loop_pep, base)->link, &listeners);
	mutex_unlock(&loop_lock);
	return ret;
}

static void loop_unlisten(struct kfi_pep *pep)
{
	mutex_lock(&loop_lock);
	list_del(&container_of(pep, struct loop_pep, base)->link);
	mutex_unlock(&loop_lock);
}

static void loop_reject(void *client, const void *data, size_t len)
{
	kfi_ep_fail(client, &(struct kfi_failure){ .err = ECONNREFUSED, .data = data, .len = len });
	kfi_ep_put(client);
}

static int bind_source(struct kfi_ep *ep)
{
	return bind_port(ep->domain->net, &ep->local);
}

static void send_request(struct kfi_ep *ep, const void *data, size_t len)
{
	struct kfi_request_attr attr = { NULL, &ep->peer, &ep->local, data, len, ep };
	struct kfi_pep *pep = find_listener(ep->domain->net, &ep->peer);

	/* Another machine never answers, so the core's timeout ends that attempt. */
	attr.device = kfi_netdev_device_of(&loop_provider, ep->domain->net, &ep->peer);
	if (!attr.device)
		return;
	kfi_ep_progress(ep, KFI_ADDR_RESOLVED);
	kfi_ep_progress(ep, KFI_ROUTE_RESOLVED);
	kfi_ep_get(ep);
	if (!pep || kfi_pep_request(pep, &attr))
		loop_reject(ep, NULL, 0);
	kfi_device_put(attr.device);
}

static int loop_connect(struct kfi_ep *ep, const void *data, size_t len)
{
	int ret = kfi_ep_check_source(ep);

	if (ret)
		return ret;
	mutex_lock(&loop_lock);
	ret = kfi_ep_bind_source(ep, bind_source);
	if (!ret)
		send_request(ep, data, len);
	mutex_unlock(&loop_lock);
	return ret;
}

static int loop_accept(struct kfi_ep *ep, void *request, const void *data, size_t len)
{
	struct kfi_ep *client = request;
	int ret = -ECONNRESET;

	mutex_lock(&loop_lock);
	if (!kfi_ep_is_stopping(client)) {
		to_loop_ep(ep)->peer = to_loop_ep(client);
		to_loop_ep(client)->peer = to_loop_ep(ep);
		kfi_ep_agree_read_depths(ep, client->options.read_depth_out,
					 client->options.read_depth_in);
		kfi_ep_agree_read_depths(client, ep->options.read_depth_out,
					 ep->options.read_depth_in);
		kfi_ep_connected(ep, NULL, 0);
		kfi_ep_connected(client, data, len);
		ret = 0;
	}
	mutex_unlock(&loop_lock);
	kfi_ep_put(client);
	return ret;
}

/* Moving data. These return 0, or the errno with which the peer refuses the operation. */

static void copy_bytes(struct iov_iter *to, struct iov_iter *from, size_t len)
{
	static u8 chunk[SZ_4K];

	for (size_t part; len; len -= part) {
		part = min(len, sizeof(chunk));
		WARN_ON_ONCE(copy_to_iter(chunk, copy_from_iter(chunk, part, from), to) != part);
	}
}

static int access_region(struct kfi_ep *peer, const struct kfi_xfer *xfer)
{
	struct kfi_soft_access access = { xfer->key, xfer->addr, xfer->buf.len };
	bool read = xfer->op.flags & KFI_READ;
	struct iov_iter local, remote;
	struct kfi_mr *mr;

	if (!access.len)
		return 0;
	mr = kfi_soft_mr_begin(peer, &access, read ? KFI_REMOTE_READ : KFI_REMOTE_WRITE, &remote);
	if (!mr)
		return -EACCES;
	kfi_buf_to_iov_iter(&xfer->buf, read ? ITER_DEST : ITER_SOURCE, &local);
	copy_bytes(read ? &local : &remote, read ? &remote : &local, access.len);
	kfi_soft_mr_end(mr, &access, access.len);
	return 0;
}

/* For a send, or a write with CQ data, that has its receive. */
static int deliver(struct kfi_ep *peer, const struct kfi_xfer *xfer, struct kfi_soft_recv *recv,
		   struct kfi_result *result)
{
	u64 flags = xfer->op.flags;
	struct iov_iter from, to;

	*result = (struct kfi_result){ .len = xfer->buf.len, .data = xfer->data };
	result->flags = flags & KFI_REMOTE_CQ_DATA;
	if (flags & KFI_RMA) {
		result->flags |= KFI_REMOTE_WRITE;
		return access_region(peer, xfer);
	}
	if (xfer->buf.len > recv->buf.len)
		return -EMSGSIZE;
	if (flags & KFI_OP_SEND_WITH_INV) {
		result->flags = KFI_REMOTE_INVALIDATE;
		result->data = xfer->key;
		if (!kfi_soft_mr_invalidate_key(peer, xfer->key))
			return -EACCES;
	}
	kfi_buf_to_iov_iter(&xfer->buf, ITER_SOURCE, &from);
	kfi_buf_to_iov_iter(&recv->buf, ITER_DEST, &to);
	copy_bytes(&to, &from, xfer->buf.len);
	return 0;
}

/* Returns -EAGAIN while the oldest operation of @ep may go on waiting for a receive. */
static int wait_for_receive(struct loop_ep *ep)
{
	size_t retries = ep->peer->base.options.rnr_retry;

	if (retries == KFI_RNR_RETRY_FOR_EVER)
		return -EAGAIN;
	if (!ep->rnr_deadline)
		ep->rnr_deadline = jiffies + msecs_to_jiffies(retries * RNR_INTERVAL_MS);
	if (time_after_eq(jiffies, ep->rnr_deadline))
		return -ENOBUFS;
	queue_delayed_work(loop_wq, &ep->work, ep->rnr_deadline - jiffies);
	return -EAGAIN;
}

static int execute(struct loop_ep *ep, const struct kfi_xfer *xfer)
{
	struct loop_ep *peer = ep->peer;
	struct kfi_soft_recv *recv;
	struct kfi_result result;
	int err;

	if (xfer->op.mr) {
		kfi_soft_mr_execute(&ep->base, &xfer->op);
		return 0;
	}
	if (!(xfer->op.flags & (KFI_MSG | KFI_REMOTE_CQ_DATA)))
		return access_region(&peer->base, xfer);
	recv = kfi_soft_rx_take(&peer->rx);
	if (!recv)
		return wait_for_receive(ep);
	ep->rnr_deadline = 0;
	err = deliver(&peer->base, xfer, recv, &result);
	if (err == -EACCES) {
		kfi_soft_rx_leave(&peer->rx, recv);
		return err;
	}
	if (err) {
		/* First, so that whoever sees the entry finds the connection over. */
		kfi_ep_fail(&peer->base, &(struct kfi_failure){ .err = -err });
		result = (struct kfi_result){ .err = -err };
	}
	kfi_soft_rx_complete(&peer->rx, recv, &result);
	return err;
}

static void complete_oldest(struct loop_ep *ep, int err)
{
	struct loop_op *op = kfi_ring_slot(&ep->sq, ep->sq.tail);
	struct kfi_pending pending = op->xfer.op;

	kfi_ring_pop(&ep->sq);
	kfi_ep_complete(&ep->base, &pending, &(struct kfi_result){ .err = err });
}

static void run_send_queue(struct loop_ep *ep)
{
	struct kfi_ep *peer = &ep->peer->base;
	u32 head = kfi_ring_head(&ep->sq);

	while (ep->sq.tail != head && !kfi_ep_is_stopping(&ep->base) && !kfi_ep_is_stopping(peer)) {
		struct loop_op *op = kfi_ring_slot(&ep->sq, ep->sq.tail);
		int err = -execute(ep, &op->xfer);

		if (err == EAGAIN)
			break;
		if (err) {
			kfi_ep_fail(peer, &(struct kfi_failure){ err, 0, err == EACCES });
			err = err == ENOBUFS ? ENOBUFS : EREMOTEIO;
			kfi_ep_fail(&ep->base, &(struct kfi_failure){ err });
		}
		complete_oldest(ep, err);
	}
}

/* Runs for a new operation of its own, and for a receive that the peer was waiting for. */
static void loop_work(struct work_struct *work)
{
	struct loop_ep *ep = container_of(work, struct loop_ep, work.work);

	mutex_lock(&loop_lock);
	if (ep->peer) {
		run_send_queue(ep);
		run_send_queue(ep->peer);
		local_bh_disable();
		kfi_ep_notify(&ep->base);
		kfi_ep_notify(&ep->peer->base);
		local_bh_enable();
	}
	mutex_unlock(&loop_lock);
}

static int enqueue(struct loop_ep *ep, const struct kfi_xfer *xfer)
{
	struct loop_op *op = kfi_ring_next(&ep->sq);

	op->xfer = *xfer;
	/* The vector may be on the caller's stack, and an inject's bytes too. */
	if (!(xfer->op.flags & KFI_INJECT))
		kfi_buf_keep(&op->xfer.buf, op->storage, &xfer->buf);
	else if (kfi_buf_keep_bytes(&op->xfer.buf, op->storage, &xfer->buf))
		return -EFAULT;
	kfi_ring_push(&ep->sq, &ep->base.tx);
	mod_delayed_work(loop_wq, &ep->work, 0);
	return 0;
}

static int loop_transmit(struct kfi_ep *base, const struct kfi_xfer *xfer)
{
	struct loop_ep *ep = to_loop_ep(base);
	unsigned long irq_flags;
	int ret;

	ret = kfi_ep_check_remote(base, xfer);
	if (!ret)
		ret = kfi_buf_inspect(&xfer->buf, 0, NULL);
	if (ret)
		return ret;
	spin_lock_irqsave(&ep->lock, irq_flags);
	if (ep->closed || !kfi_ring_has_room(&ep->sq, xfer->mr_count + 1))
		ret = ep->closed ? -ENOTCONN : -EAGAIN;
	for (u32 i = 0; !ret && i < xfer->mr_count; i++) {
		const struct kfi_xfer registration = kfi_xfer_registration(xfer, i);

		ret = enqueue(ep, &registration);
	}
	if (!ret)
		ret = enqueue(ep, xfer);
	spin_unlock_irqrestore(&ep->lock, irq_flags);
	return ret;
}

static int loop_receive(struct kfi_ep *ep, const struct kfi_xfer *xfer)
{
	return kfi_soft_rx_receive(&to_loop_ep(ep)->rx, xfer);
}

/* An endpoint's life. */

static void receive_granted(struct kfi_soft_rx *rx)
{
	mod_delayed_work(loop_wq, &to_loop_ep(rx->ep)->work, 0);
}

static void loop_ep_init(struct kfi_ep *base, const struct kfi_info *info)
{
	struct loop_ep *ep = to_loop_ep(base);

	spin_lock_init(&ep->lock);
	kfi_soft_rx_init(&ep->rx, base, receive_granted);
	INIT_DELAYED_WORK(&ep->work, loop_work);
}

static int loop_enable(struct kfi_ep *ep)
{
	size_t storage = max(ep->tx.iov_limit * KFI_SEGMENT_SIZE,
			     sizeof(struct kvec) + ep->inject_size);
	int ret = kfi_ring_init(&to_loop_ep(ep)->sq, ep->tx.size, sizeof(struct loop_op) + storage);

	if (ret)
		return ret;
	return kfi_soft_rx_enable(&to_loop_ep(ep)->rx);
}

static void loop_stop(struct kfi_ep *base)
{
	struct loop_ep *ep = to_loop_ep(base);

	spin_lock_irq(&ep->lock);
	ep->closed = true;
	spin_unlock_irq(&ep->lock);

	mutex_lock(&loop_lock);
	if (ep->peer) {
		kfi_ep_fail(&ep->peer->base, &(struct kfi_failure){ .err = ECONNRESET });
		ep->peer->peer = NULL;
		ep->peer = NULL;
	}
	mutex_unlock(&loop_lock);
	kfi_soft_rx_leave(&ep->rx, NULL);
	cancel_delayed_work_sync(&ep->work);

	/* Only now does nothing touch the consumer's buffers. */
	while (ep->sq.tail != ep->sq.head)
		complete_oldest(ep, ECANCELED);
	kfi_soft_rx_flush(&ep->rx);
}

static void loop_release(struct kfi_ep *ep)
{
	kfi_soft_rx_release(&to_loop_ep(ep)->rx);
	kvfree(to_loop_ep(ep)->sq.slots);
}

static void loop_status(struct kfi_ep *ep, struct kfi_ep_status *status)
{
	status->tx_used = kfi_ring_used(&to_loop_ep(ep)->sq);
	kfi_soft_rx_status(&to_loop_ep(ep)->rx, status);
}

/* What the core is told. */

static const struct kfi_ep_ops ep_ops = {
	.size = sizeof(struct loop_ep),
	.init = loop_ep_init,
	.enable = loop_enable,
	.connect = loop_connect,
	.accept = loop_accept,
	.transmit = loop_transmit,
	.receive = loop_receive,
	.stop = loop_stop,
	.release = loop_release,
	.status = loop_status,
};

static const struct kfi_pep_ops pep_ops = {
	.size = sizeof(struct loop_pep),
	.listen = loop_listen,
	.stop = loop_unlisten,
	.reject = loop_reject,
};

static const struct kfi_provider_ops provider_ops = {
	.device_of = kfi_netdev_device_of,
	.link_up = kfi_netdev_link_up,
	.domain = &kfi_soft_domain_ops,
	.ep = &ep_ops,
	.srx = &kfi_soft_srx_ops,
	.pep = &pep_ops,
	.mr = &kfi_soft_mr_ops,
};

static struct kfi_provider loop_provider = {
	.name = "loop",
	.fabric_name = "local",
	.version = KFI_VERSION(1, 0),
	.rank = 100,
	.mr_mode = KFI_MR_PROV_KEY | KFI_MR_ENDPOINT | KFI_MR_VIRT_ADDR,
	.owner = THIS_MODULE,
	.ops = &provider_ops,
};

static const struct kfi_device device_template = {
	.provider = &loop_provider,
	.ep_type = KFI_EP_MSG,
	.protocol = KFI_PROTO_UNSPEC,
	.protocol_name = "memory",
	.flags = KFI_DEVICE_ERRORS_ARE_FATAL | KFI_DEVICE_RX_CQ_DATA,
	.caps = KFI_MSG | KFI_RMA | KFI_SEND | KFI_RECV | KFI_READ | KFI_WRITE | KFI_REMOTE_ACCESS |
		KFI_LOCAL_COMM,
	.tx_flags = KFI_REMOTE_CQ_DATA | KFI_MORE | KFI_FENCE | KFI_COMPLETION | KFI_INJECT |
		    KFI_INJECT_COMPLETE | KFI_TRANSMIT_COMPLETE | KFI_DELIVERY_COMPLETE,
	.msg_order = KFI_ORDER_STRICT,
	.comp_order = KFI_ORDER_STRICT,
	.limits = {
		.endpoints = SZ_64K,
		.tx_size = SZ_4K,
		.rx_size = SZ_4K,
		.srx_size = SZ_16K,
		.tx_iov_limit = 16,
		.rx_iov_limit = 16,
		.inject_size = 128,
		.max_msg_size = SZ_1G,
		.mr_pages = SZ_1K,
		.mr_page_size = SZ_512,
		.mr_gaps = true,
		.mr_count = SZ_64K,
		.read_depth_out = 16,
		.read_depth_in = 16,
		.cq_data_size = sizeof(u64),
		.connect_data_size = KFI_CM_DATA_MAX,
		.accept_data_size = KFI_CM_DATA_MAX,
		.reject_data_size = KFI_CM_DATA_MAX,
		.software = true,
	},
	.attr = { .max_order_raw_size = SZ_1G, .max_order_waw_size = SZ_1G },
};

static int __init loop_init(void)
{
	int ret;

	loop_wq = alloc_workqueue("kfi_loop", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!loop_wq)
		return -ENOMEM;
	devices = kfi_netdevs_register(&device_template);
	ret = PTR_ERR_OR_ZERO(devices);
	if (ret)
		goto destroy_wq;
	ret = kfi_provider_register(&loop_provider);
	if (!ret)
		return 0;

	kfi_netdevs_unregister(devices);
destroy_wq:
	destroy_workqueue(loop_wq);
	return ret;
}
module_init(loop_init);

static void __exit loop_exit(void)
{
	kfi_netdevs_unregister(devices);
	kfi_provider_unregister(&loop_provider);
	destroy_workqueue(loop_wq);
}
module_exit(loop_exit);

MODULE_DESCRIPTION("Example of a kfi provider: connections within one machine");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_ALIAS_KFI_PROVIDER("loop");

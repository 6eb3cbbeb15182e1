// SPDX-License-Identifier: MIT OR Apache-2.0
// A kernel module: an InfiniBand adapter with one port, QP0 and QP1, and nothing else.
//
// Each open of /dev/simadapter is one adapter, and closing it removes the adapter. The program
// that holds it is its firmware and its cable (tests/fabric/rig/). Everything above it is Linux's
// own: directed routes, agents, timeouts, RMPP, address handles, ib_umad, issm and sysfs.

#include <linux/kfifo.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/version.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)
#include <linux/unaligned.h>
#define CQ_USER_DATA struct uverbs_attr_bundle
#else
#include <asm/unaligned.h>
#define CQ_USER_DATA struct ib_udata
#endif

#define PKEYS 32

enum kind {
	PACKET,   // On the cable, either way.
	FIRMWARE, // A request to this adapter itself, or its answer.
	STATE,    // To the kernel. The first one registers the adapter.
	IS_SM,    // From the kernel: `lid` is 1 while issm is held.
};

struct state {
	u8 node_info[40], port_info[64], description[64];
	__be16 pkeys[PKEYS];
	u8 requires_grh;
};

// What one read or write carries. tests/fabric/rig/frame.rs has the same layout.
struct frame {
	u8 kind, qp, sl, has_grh;
	u16 lid; // The far end's.
	u16 pkey_index;
	union ib_gid sgid, dgid;
	union {
		u8 mad[IB_MGMT_MAD_SIZE];
		struct state state;
	};
};
static_assert(sizeof(struct frame) == 296);

struct receive { struct ib_cqe *cqe; struct ib_grh *buffer; };
struct pd { struct ib_pd ib; };
struct ah { struct ib_ah ib; struct rdma_ah_attr attr; };
struct cq { struct ib_cq ib; bool armed; DECLARE_KFIFO_PTR(entries, struct ib_wc); };
struct qp { struct ib_qp ib; DECLARE_KFIFO_PTR(receives, struct receive); };

struct adapter {
	struct ib_device ib;
	struct state state;
	bool registered;
	spinlock_t lock; // Guards every queue of this adapter.
	struct qp *qps[2];
	DECLARE_KFIFO_PTR(outgoing, struct frame);
	wait_queue_head_t readable;
	struct mutex asking; // The firmware takes one request at a time.
	struct completion answered;
	u8 answer[IB_MGMT_MAD_SIZE];
};

#define ADAPTER(device) container_of(device, struct adapter, ib)

// If the queue is full the frame is lost, as it can be on a cable.
static void send_frame(struct adapter *adapter, const struct frame *frame)
{
	kfifo_in_spinlocked(&adapter->outgoing, frame, 1, &adapter->lock);
	wake_up(&adapter->readable);
}

static void add_completion(struct ib_cq *ib, struct ib_wc *wc)
{
	struct cq *cq = container_of(ib, struct cq, ib);

	kfifo_in_spinlocked(&cq->entries, wc, 1, &ADAPTER(ib->device)->lock);
	if (xchg(&cq->armed, false))
		ib->comp_handler(ib, ib->cq_context);
}

static int query_gid(struct ib_device *ib, u32 port, int index, union ib_gid *gid)
{
	memcpy(gid->raw, ADAPTER(ib)->state.port_info + 8, 8);
	memcpy(gid->raw + 8, ADAPTER(ib)->state.node_info + 20, 8);
	return 0;
}

static int post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	for (; wr; wr = wr->next) {
		struct rdma_ah_attr *to = &container_of(ud_wr(wr)->ah, struct ah, ib)->attr;
		struct frame frame = {
			.kind = PACKET, .qp = qp->qp_num, .sl = rdma_ah_get_sl(to),
			.has_grh = !!(rdma_ah_get_ah_flags(to) & IB_AH_GRH), .lid = rdma_ah_get_dlid(to),
			.pkey_index = ud_wr(wr)->pkey_index, .dgid = rdma_ah_read_grh(to)->dgid,
		};
		struct ib_wc wc = { .wr_cqe = wr->wr_cqe, .opcode = IB_WC_SEND, .qp = qp };
		u32 at = 0, i;

		query_gid(qp->device, 1, 0, &frame.sgid);
		for (i = 0; i < wr->num_sge; at += wr->sg_list[i++].length) {
			if (at + wr->sg_list[i].length > sizeof(frame.mad)) {
				*bad = wr;
				return -EINVAL;
			}
			memcpy(frame.mad + at, (void *)wr->sg_list[i].addr, wr->sg_list[i].length);
		}
		// The far port has no other queue pair that would take it.
		if (ud_wr(wr)->remote_qpn == qp->qp_num)
			send_frame(ADAPTER(qp->device), &frame);
		add_completion(qp->send_cq, &wc);
	}
	return 0;
}

static int post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct qp *qp = container_of(ib, struct qp, ib);

	for (; wr; wr = wr->next) {
		struct receive receive = { wr->wr_cqe, (struct ib_grh *)wr->sg_list->addr };

		if (!kfifo_in_spinlocked(&qp->receives, &receive, 1, &ADAPTER(ib->device)->lock)) {
			*bad = wr;
			return -ENOMEM;
		}
	}
	return 0;
}

// With no receive posted the packet is lost, as on hardware.
static void deliver(struct adapter *adapter, const struct frame *frame)
{
	struct qp *qp = adapter->qps[!!frame->qp];
	struct ib_wc wc = {
		.opcode = IB_WC_RECV, .byte_len = sizeof(struct ib_grh) + sizeof(frame->mad),
		.src_qp = frame->qp, .slid = frame->lid, .sl = frame->sl, .pkey_index = frame->pkey_index,
		.wc_flags = frame->has_grh ? IB_WC_GRH : 0, .port_num = 1,
	};
	struct receive receive;

	if (!qp || !kfifo_out_spinlocked(&qp->receives, &receive, 1, &adapter->lock)) {
		pr_warn_ratelimited("simadapter: QP%d had no receive posted\n", frame->qp);
		return;
	}
	*receive.buffer = (struct ib_grh){
		.version_tclass_flow = cpu_to_be32(6 << 28), .sgid = frame->sgid, .dgid = frame->dgid,
	};
	memcpy(receive.buffer + 1, frame->mad, sizeof(frame->mad));
	wc.wr_cqe = receive.cqe;
	wc.qp = &qp->ib;
	add_completion(qp->ib.recv_cq, &wc);
}

// The firmware answers zero-hop SMPs other than SMInfo. It also answers the kernel's own counter
// queries, which come without a work completion.
static int process_mad(struct ib_device *ib, int flags, u32 port, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *size, u16 *pkey_index)
{
	struct adapter *adapter = ADAPTER(ib);
	const struct ib_smp *smp = (const void *)in;
	struct frame frame = { .kind = FIRMWARE };
	bool answered;

	if (wc && (smp->mgmt_class != IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE || smp->hop_cnt ||
		   ib_response_mad(&in->mad_hdr) || smp->attr_id == IB_SMP_ATTR_SM_INFO))
		return IB_MAD_RESULT_SUCCESS;
	memcpy(frame.mad, in, sizeof(frame.mad));
	mutex_lock(&adapter->asking);
	reinit_completion(&adapter->answered);
	send_frame(adapter, &frame);
	answered = adapter->registered && wait_for_completion_timeout(&adapter->answered, 60 * HZ);
	answered &= adapter->registered;
	memcpy(out, adapter->answer, sizeof(adapter->answer));
	mutex_unlock(&adapter->asking);
	return answered ? IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY : IB_MAD_RESULT_FAILURE;
}

static int query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr)
{
	const u8 *info = ADAPTER(ib)->state.port_info;

	*attr = (struct ib_port_attr){
		.subnet_prefix = get_unaligned_be64(info + 8), .lid = get_unaligned_be16(info + 16),
		.sm_lid = get_unaligned_be16(info + 18), .port_cap_flags = get_unaligned_be32(info + 20),
		.active_width = info[31], .state = info[32] & 15, .phys_state = info[33] >> 4,
		.active_speed = info[62] >> 4 ? (info[62] >> 4) * IB_SPEED_FDR : info[35] >> 4,
		.lmc = info[34] & 7, .active_mtu = info[36] >> 4, .sm_sl = info[36] & 15,
		.max_mtu = info[41] & 15, .subnet_timeout = info[51] & 31,
		.gid_tbl_len = 1, .pkey_tbl_len = PKEYS,
	};
	return 0;
}

// With the flag that mlx5 sets for such a port, the kernel refuses any address that has no GRH.
static int get_port_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *immutable)
{
	u32 grh = ADAPTER(ib)->state.requires_grh ? RDMA_CORE_CAP_IB_GRH_REQUIRED : 0;

	*immutable = (struct ib_port_immutable){
		.pkey_tbl_len = PKEYS, .gid_tbl_len = 1, .max_mad_size = IB_MGMT_MAD_SIZE,
		.core_cap_flags = RDMA_CORE_PORT_IBA_IB | grh,
	};
	return 0;
}

static int query_pkey(struct ib_device *ib, u32 port, u16 index, u16 *pkey)
{
	if (index >= PKEYS)
		return -EINVAL;
	*pkey = be16_to_cpu(ADAPTER(ib)->state.pkeys[index]);
	return 0;
}

static int query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata)
{
	*attr = (struct ib_device_attr){ .kernel_cap_flags = IBK_LOCAL_DMA_LKEY, .max_pkeys = PKEYS };
	memcpy(&attr->sys_image_guid, ADAPTER(ib)->state.node_info + 4, 8);
	return 0;
}

static int modify_port(struct ib_device *ib, u32 port, int mask, struct ib_port_modify *change)
{
	struct frame frame = { .kind = IS_SM, .lid = !!(change->set_port_cap_mask & IB_PORT_SM) };

	if ((change->set_port_cap_mask | change->clr_port_cap_mask) & IB_PORT_SM)
		send_frame(ADAPTER(ib), &frame);
	return 0;
}

static int create_qp(struct ib_qp *ib, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct qp *qp = container_of(ib, struct qp, ib);

	if (attr->qp_type != IB_QPT_SMI && attr->qp_type != IB_QPT_GSI)
		return -EOPNOTSUPP;
	if (kfifo_alloc(&qp->receives, 2 * attr->cap.max_recv_wr, GFP_KERNEL))
		return -ENOMEM;
	ib->qp_num = attr->qp_type == IB_QPT_GSI;
	ADAPTER(ib->device)->qps[ib->qp_num] = qp;
	return 0;
}

static int destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	ADAPTER(ib->device)->qps[ib->qp_num] = NULL;
	kfifo_free(&container_of(ib, struct qp, ib)->receives);
	return 0;
}

static int create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *attr, CQ_USER_DATA *user)
{
	return kfifo_alloc(&container_of(ib, struct cq, ib)->entries, 2 * attr->cqe, GFP_KERNEL);
}

static int destroy_cq(struct ib_cq *ib, struct ib_udata *udata)
{
	kfifo_free(&container_of(ib, struct cq, ib)->entries);
	return 0;
}

static int poll_cq(struct ib_cq *ib, int most, struct ib_wc *wc)
{
	struct cq *cq = container_of(ib, struct cq, ib);

	return kfifo_out_spinlocked(&cq->entries, wc, most, &ADAPTER(ib->device)->lock);
}

static int req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags flags)
{
	struct cq *cq = container_of(ib, struct cq, ib);

	smp_store_mb(cq->armed, true);
	return flags & IB_CQ_REPORT_MISSED_EVENTS && !kfifo_is_empty(&cq->entries);
}

static int create_ah(struct ib_ah *ib, struct rdma_ah_init_attr *attr, struct ib_udata *udata)
{
	container_of(ib, struct ah, ib)->attr = *attr->ah_attr;
	return 0;
}

// The kernel uses the address handle to match a reply to its request.
static int query_ah(struct ib_ah *ib, struct rdma_ah_attr *attr)
{
	*attr = container_of(ib, struct ah, ib)->attr;
	attr->grh.sgid_attr = NULL;
	return 0;
}

// The kernel requires these operations of every adapter, but this adapter has nothing to do in
// them.
static int accept_pd(struct ib_pd *pd, struct ib_udata *udata) { return 0; }
static int destroy_ah(struct ib_ah *ah, u32 flags) { return 0; }
static int modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata) { return 0; }
static int dereg_mr(struct ib_mr *mr, struct ib_udata *udata) { return 0; }
static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access) { return ERR_PTR(-EOPNOTSUPP); }
static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 address, int access,
				 struct ib_udata *udata)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static const struct ib_device_ops operations = {
	.owner = THIS_MODULE, .driver_id = RDMA_DRIVER_UNKNOWN,
	.query_device = query_device, .query_port = query_port, .query_gid = query_gid, .query_pkey = query_pkey,
	.get_port_immutable = get_port_immutable, .modify_port = modify_port, .process_mad = process_mad,
	.alloc_pd = accept_pd, .dealloc_pd = accept_pd,
	.create_ah = create_ah, .query_ah = query_ah, .destroy_ah = destroy_ah,
	.create_cq = create_cq, .destroy_cq = destroy_cq, .poll_cq = poll_cq, .req_notify_cq = req_notify_cq,
	.create_qp = create_qp, .destroy_qp = destroy_qp, .modify_qp = modify_qp,
	.post_send = post_send, .post_recv = post_recv,
	.get_dma_mr = get_dma_mr, .reg_user_mr = reg_user_mr, .dereg_mr = dereg_mr,
	INIT_RDMA_OBJ_SIZE(ib_pd, pd, ib), INIT_RDMA_OBJ_SIZE(ib_ah, ah, ib),
	INIT_RDMA_OBJ_SIZE(ib_cq, cq, ib), INIT_RDMA_OBJ_SIZE(ib_qp, qp, ib),
};

static void announce(struct adapter *adapter, enum ib_event_type type)
{
	struct ib_event event = { .device = &adapter->ib, .element.port_num = 1, .event = type };

	ib_dispatch_event(&event);
}

static int set_state(struct adapter *adapter, const struct state *now)
{
	struct state was = adapter->state;
	bool is_active = (now->port_info[32] & 15) == IB_PORT_ACTIVE;
	int error;

	adapter->state = *now;
	memcpy(adapter->ib.node_desc, now->description, sizeof(now->description));
	if (!adapter->registered) {
		memcpy(&adapter->ib.node_guid, now->node_info + 12, 8);
		error = ib_register_device(&adapter->ib, "sim%d", NULL);
		// What the kernel asked of the firmware meanwhile has already failed.
		kfifo_reset_out(&adapter->outgoing);
		adapter->registered = !error;
		return error;
	}
	if (memcmp(was.port_info + 8, now->port_info + 8, 8))
		announce(adapter, IB_EVENT_GID_CHANGE);
	if (memcmp(was.port_info + 16, now->port_info + 16, 2))
		announce(adapter, IB_EVENT_LID_CHANGE);
	if (memcmp(was.port_info + 18, now->port_info + 18, 2))
		announce(adapter, IB_EVENT_SM_CHANGE);
	if (memcmp(was.pkeys, now->pkeys, sizeof(now->pkeys)))
		announce(adapter, IB_EVENT_PKEY_CHANGE);
	if (is_active != ((was.port_info[32] & 15) == IB_PORT_ACTIVE))
		announce(adapter, is_active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
	return 0;
}

static int device_open(struct inode *inode, struct file *file)
{
	struct adapter *adapter = ib_alloc_device(adapter, ib);

	if (!adapter)
		return -ENOMEM;
	if (kfifo_alloc(&adapter->outgoing, 2048, GFP_KERNEL)) {
		ib_dealloc_device(&adapter->ib);
		return -ENOMEM;
	}
	adapter->ib.node_type = RDMA_NODE_IB_CA;
	adapter->ib.phys_port_cnt = adapter->ib.num_comp_vectors = 1;
	ib_set_device_ops(&adapter->ib, &operations);
	spin_lock_init(&adapter->lock);
	init_waitqueue_head(&adapter->readable);
	mutex_init(&adapter->asking);
	init_completion(&adapter->answered);
	file->private_data = adapter;
	return 0;
}

static int device_release(struct inode *inode, struct file *file)
{
	struct adapter *adapter = file->private_data;

	if (xchg(&adapter->registered, false)) {
		complete_all(&adapter->answered);
		ib_unregister_device(&adapter->ib);
	}
	kfifo_free(&adapter->outgoing);
	ib_dealloc_device(&adapter->ib);
	return 0;
}

// A read never blocks.
static ssize_t device_read(struct file *file, char __user *to, size_t size, loff_t *offset)
{
	struct adapter *adapter = file->private_data;
	struct frame frame;

	if (size < sizeof(frame))
		return -EINVAL;
	if (!kfifo_out_spinlocked(&adapter->outgoing, &frame, 1, &adapter->lock))
		return -EAGAIN;
	return copy_to_user(to, &frame, sizeof(frame)) ? -EFAULT : sizeof(frame);
}

static ssize_t device_write(struct file *file, const char __user *from, size_t size, loff_t *offset)
{
	struct adapter *adapter = file->private_data;
	struct frame frame;

	if (size != sizeof(frame) || copy_from_user(&frame, from, size))
		return -EINVAL;
	if (frame.kind == STATE)
		return set_state(adapter, &frame.state) ?: size;
	if (frame.kind == FIRMWARE) {
		memcpy(adapter->answer, frame.mad, sizeof(frame.mad));
		complete(&adapter->answered);
	} else {
		deliver(adapter, &frame);
	}
	return size;
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	struct adapter *adapter = file->private_data;

	poll_wait(file, &adapter->readable, table);
	return kfifo_is_empty(&adapter->outgoing) ? 0 : EPOLLIN;
}

static const struct file_operations file_operations = {
	.owner = THIS_MODULE, .open = device_open, .release = device_release,
	.read = device_read, .write = device_write, .poll = device_poll,
};
static struct miscdevice device = { MISC_DYNAMIC_MINOR, "simadapter", &file_operations };

module_misc_device(device);
MODULE_DESCRIPTION("An InfiniBand adapter whose firmware and cable are a program");
MODULE_LICENSE("Dual MIT/GPL");

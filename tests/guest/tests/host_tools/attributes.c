/* A preload library that gives a device random attributes and 12 ports, drawn from $SEED. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>

/* Many eight-byte words stay zero, since most rows depend on whether a field is. */
static void scramble(void *bytes, size_t size, int salt)
{
	srand(atoi(getenv("SEED")) * 256 + salt);
	for (size_t i = 0, zero = 0; i < size; i++) {
		zero = i % 8 ? zero : rand() % 3 == 0;
		((unsigned char *)bytes)[i] = zero ? 0 : rand();
	}
}

static int query_device(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
			struct ibv_device_attr_ex *attr, size_t size)
{
	scramble(attr, size, 0);
	strcpy(attr->orig_attr.fw_ver, "28.39.1002");
	attr->orig_attr.atomic_cap = rand() % 4;
	attr->orig_attr.phys_port_cnt = attr->phys_port_cnt_ex = 12;
	attr->orig_attr.vendor_part_id &= 0xffff;
	attr->tso_caps.max_tso &= 0xffffff;
	/* Left out: the flags that have got names since rdma-core 44. */
	attr->device_cap_flags_ex &= ~(1ULL << 41);
	attr->odp_caps.per_transport_caps.rc_odp_caps &= ~0xc0;
	attr->odp_caps.per_transport_caps.uc_odp_caps &= ~0xc0;
	attr->odp_caps.per_transport_caps.ud_odp_caps &= ~0xc0;
	attr->xrc_odp_caps &= ~0xc0;
	attr->packet_pacing_caps.supported_qpts &= ~(1 << IBV_QPT_RC);
	return 0;
}

static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr, size_t size)
{
	memset(attr, 0, size);
	scramble(attr, offsetof(struct ibv_port_attr, port_cap_flags2) + 2, port);
	attr->state = rand() % 6;
	attr->max_mtu = rand() % 7;
	attr->active_mtu = rand() % 7;
	attr->max_vl_num = rand() % 7;
	attr->phys_state = rand() % 9;
	attr->link_layer = rand() % 4;
	attr->active_width = 1 << rand() % 6;
	attr->active_speed = 1 << rand() % 9;
	attr->gid_tbl_len = port == 1 ? 2 : 0;
	return 0;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	void *library = dlopen("libibverbs.so.1", RTLD_LAZY);
	struct ibv_context *(*next)(struct ibv_device *) = dlvsym(library, "ibv_open_device", "IBVERBS_1.1");
	struct ibv_context *context = next(device);
	verbs_get_ctx(context)->query_device_ex = query_device;
	verbs_get_ctx(context)->query_port = query_port;
	return context;
}

/* rdma-mummy-sys asks libibverbs itself for its functions, which passes over a preload library. */
void *dlsym(void *library, const char *name)
{
	void *(*next)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
	return strcmp(name, "ibv_open_device") ? next(library, name) : ibv_open_device;
}

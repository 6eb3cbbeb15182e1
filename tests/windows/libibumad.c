/* A stand-in for libibumad.dll of OFED for Windows. It has the layouts of that library's umad.h,
 * behaves as its umad.cpp and the WinMad driver do, and carries MADs to relay.c.
 *
 * Unlike the real library, it passes on the adapter's model, which the real one leaves empty, and
 * the versions of firmware and hardware as text, where the real one prints numbers.
 *
 * STAND_IN names one way to go wrong: `roce` (the port is Ethernet), `no-driver` (no port opens),
 * `no-agent` (nothing registers), `no-send`, or `unplug` (the device goes at the fifth MAD). */
#include <winsock2.h>

#include <errno.h>
#include <stdio.h>
#include <windows.h>

#include "relay.h"

#define EXPORT __declspec(dllexport)

typedef struct {
	uint32_t qpn, qkey, flow_label;
	uint16_t pkey_index;
	uint8_t hop_limit, gid_index, gid[16], traffic_class, reserved_grh;
	uint16_t lid;
	uint8_t sl, path_bits, reserved_rate, grh_present;
} ib_mad_addr_t;

typedef struct {
	uint32_t agent_id, reserved_id;
	ib_mad_addr_t addr;
	uint32_t status, timeout_ms, retries, length;
	uint8_t data[];
} ib_user_mad_t;

typedef struct {
	char ca_name[64];
	int portnum;
	unsigned base_lid, lmc, sm_lid, sm_sl, state, phys_state, rate;
	uint32_t capmask;
	uint64_t gid_prefix, port_guid;
	unsigned pkeys_size;
	uint16_t *pkeys;
	char link_layer[64];
	uint8_t transport, ext_active_speed, link_encoding;
} umad_port_t;

typedef struct {
	char ca_name[64];
	unsigned node_type;
	int numports;
	char fw_ver[20], ca_type[40], hw_ver[20];
	uint64_t node_guid, system_guid;
	umad_port_t *ports[10];
} umad_ca_t;

enum { MAX_PORTS = 64, MAX_AGENTS = 33, WM_IO_TIMEOUT = 138, RESPONSE = 0x80 };

struct delivery {
	ULONGLONG due;
	struct delivery *next;
	ib_user_mad_t *umad;
};

/* The driver numbers the agents of each open port from 1. */
static struct port {
	int is_open, is_receiving;
	struct agent { int class; uint8_t oui[3], methods[16]; } agents[MAX_AGENTS];
	struct delivery *queue;
} ports[MAX_PORTS];

static CRITICAL_SECTION lock;
static CONDITION_VARIABLE arrival = CONDITION_VARIABLE_INIT;
static SOCKET relay;
static struct relay_device device;
static int is_initialised, mads_sent;

/* What would crash the real library or corrupt its state ends the program here. */
static void require(int holds, const char *what)
{
	if (!holds) {
		fprintf(stderr, "stand-in: %s\n", what);
		ExitProcess(125);
	}
}

static int plays(const char *fault) { return getenv("STAND_IN") && !strcmp(getenv("STAND_IN"), fault); }
static int is_unplugged(void) { return plays("unplug") && mads_sent >= 5; }

static void hear(void *bytes, int size)
{
	require(!size || recv(relay, bytes, size, MSG_WAITALL) == size, "the relay went away");
}

static struct port *enter(int portid)
{
	EnterCriticalSection(&lock);
	require(portid >= 0 && portid < MAX_PORTS && ports[portid].is_open, "the port is not open");
	return &ports[portid];
}

static int leave(int result)
{
	LeaveCriticalSection(&lock);
	return result;
}

EXPORT size_t umad_size(void) { return sizeof(ib_user_mad_t); }

EXPORT int umad_init(void)
{
	struct sockaddr_in to = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct relay_message question = { .operation = RELAY_DESCRIBE };
	WSADATA sockets;

	require(!is_initialised++, "umad_init was called twice");
	require(getenv(RELAY_PORT_VARIABLE) != NULL, "there is no relay");
	InitializeCriticalSection(&lock);
	WSAStartup(MAKEWORD(2, 2), &sockets);
	to.sin_port = htons(atoi(getenv(RELAY_PORT_VARIABLE)));
	relay = socket(AF_INET, SOCK_STREAM, 0);
	require(!connect(relay, (void *)&to, sizeof to), "the relay does not answer");
	setsockopt(relay, IPPROTO_TCP, TCP_NODELAY, (char *)&(int){ 1 }, sizeof(int));
	send(relay, (char *)&question, sizeof question, 0);
	hear(&device, sizeof device);
	return 0;
}

EXPORT int umad_get_cas_names(char cas[][64], int max)
{
	require(is_initialised && max > 0, "umad_init was not called");
	strcpy(cas[0], device.name);
	return 1;
}

EXPORT int umad_get_ca(char *ca_name, umad_ca_t *ca)
{
	if (strcmp(ca_name, device.name))
		return -EINVAL;
	umad_port_t *port = calloc(1, sizeof *port + sizeof device.pkeys);
	*ca = (umad_ca_t){ .node_type = 1, .numports = 1, .node_guid = device.node_guid,
		.system_guid = device.system_guid, .ports[1] = port };
	strcpy(ca->ca_name, ca_name);
	strcpy(ca->fw_ver, device.firmware);
	strcpy(ca->ca_type, device.model);
	strcpy(ca->hw_ver, device.hardware);
	*port = (umad_port_t){ .portnum = 1, .base_lid = device.lid, .lmc = device.lmc, .sm_lid = device.sm_lid,
		.sm_sl = device.sm_sl, .state = device.state, .phys_state = device.physical_state,
		.gid_prefix = device.gid_prefix, .port_guid = device.port_guid, .pkeys_size = device.pkey_count,
		.pkeys = (uint16_t *)(port + 1), .link_layer = "IB", .transport = plays("roce") ? 2 : 0,
		.capmask = 0x5c86 /* flags of WinVerbs, which are not those of PortInfo */ };
	strcpy(port->ca_name, ca_name);
	for (unsigned i = 0; i < device.pkey_count; i++)
		port->pkeys[i] = htons(device.pkeys[i]);
	/* The library counts an EDR lane as 26 Gb/s, and knows no later speed. */
	port->ext_active_speed = device.rate == 56 ? 1 : device.rate == 100 ? 2 : device.rate > 120 ? 4 : 0;
	port->rate = device.rate == 100 ? 104 : device.rate > 120 ? 0 : device.rate;
	return 0;
}

EXPORT int umad_release_ca(umad_ca_t *ca)
{
	memset(ca->ports[1], 0xdd, sizeof(umad_port_t) + sizeof device.pkeys);
	free(ca->ports[1]);
	return 0;
}

EXPORT int umad_open_port(char *ca_name, int portnum)
{
	require(is_initialised && !strcmp(ca_name, device.name) && portnum == 1, "there is no such port");
	if (plays("no-driver"))
		return ERROR_FILE_NOT_FOUND | 0x80000000;
	EnterCriticalSection(&lock);
	for (int id = 0; id < MAX_PORTS; id++)
		if (!ports[id].is_open) {
			ports[id] = (struct port){ .is_open = 1 };
			return leave(id);
		}
	return leave(-ENOMEM);
}

EXPORT int umad_close_port(int portid)
{
	struct port *port = enter(portid);
	require(!port->is_receiving, "a port was closed while a thread received on it");
	*port = (struct port){ 0 };
	return leave(0);
}

/* The agent that has claimed a method of a class, or with no `methods` the one that claims none. */
static int find_agent(int class, const uint8_t *oui, const uint8_t *methods, struct port **at)
{
	for (*at = ports; *at < ports + MAX_PORTS; ++*at)
		for (int id = 1; id < MAX_AGENTS; id++) {
			struct agent *agent = &(*at)->agents[id];
			int shared = 0, claimed = 0;
			for (int i = 0; i < 16; i++) {
				claimed |= agent->methods[i];
				shared |= methods ? agent->methods[i] & methods[i] : 0;
			}
			if (agent->class == class && !memcmp(agent->oui, oui, 3) && (methods ? shared : !claimed))
				return id;
		}
	return 0;
}

EXPORT int umad_register_oui(int portid, int class, uint8_t rmpp, uint8_t *oui, long methods[4])
{
	struct port *port = enter(portid), *other;
	struct agent agent = { .class = class };

	(void)rmpp;
	memcpy(agent.oui, oui, 3);
	if (methods)
		memcpy(agent.methods, methods, 16);
	if (plays("no-agent") || find_agent(class, oui, agent.methods, &other))
		return leave(0);
	for (int id = 1; id < MAX_AGENTS; id++)
		if (!port->agents[id].class) {
			port->agents[id] = agent;
			return leave(id);
		}
	return leave(0);
}

EXPORT int umad_register(int portid, int class, int version, uint8_t rmpp, long methods[4])
{
	(void)version;
	return umad_register_oui(portid, class, rmpp, (uint8_t[3]){ 0 }, methods);
}

static int is_agent(struct port *port, int id) { return id > 0 && id < MAX_AGENTS && port->agents[id].class; }

EXPORT int umad_unregister(int portid, int agentid)
{
	struct port *port = enter(portid);
	if (!is_agent(port, agentid))
		return leave(HRESULT_FROM_WIN32(ERROR_FILE_NOT_FOUND));
	port->agents[agentid] = (struct agent){ 0 };
	return leave(0);
}

/* Queues a copy of a message, for when `delay_ms` have passed. */
static void deliver(struct port *port, int agent, const ib_user_mad_t *umad, unsigned delay_ms)
{
	struct delivery *new = malloc(sizeof *new), **at = &port->queue;

	new->due = GetTickCount64() + delay_ms;
	new->umad = memcpy(malloc(sizeof *umad + umad->length), umad, sizeof *umad + umad->length);
	new->umad->agent_id = agent;
	while (*at && (*at)->due <= new->due)
		at = &(*at)->next;
	new->next = *at;
	*at = new;
	WakeAllConditionVariable(&arrival);
}

/* The simulator passes no request to an ordinary program, so a vendor's MAD for our own LID is
 * handed to its agent here. Returns whether there was one. */
static int loop_back(ib_user_mad_t *umad)
{
	uint8_t class = umad->data[1], method = umad->data[3], mask[16] = { 0 };
	struct port *port;

	if (class < 0x30 || class > 0x4f || ntohs(umad->addr.lid) != device.lid)
		return 0;
	mask[method % 128 / 8] = 1 << method % 8;
	int agent = find_agent(class, umad->data + 37, method & RESPONSE ? NULL : mask, &port);
	if (!agent)
		return 0;
	/* As WmConvertGrh and then umad_convert_av. */
	uint32_t word = ntohl(umad->addr.flow_label);
	if (word >> 28 == 0)
		word = umad->addr.traffic_class << 20 | (umad->addr.flow_label & 0xfffff);
	umad->addr.flow_label = word & 0xfffff;
	umad->addr.traffic_class = word >> 20;
	deliver(port, agent, umad, 0);
	return 1;
}

EXPORT int umad_send(int portid, int agentid, ib_user_mad_t *umad, int length, int timeout_ms, int retries)
{
	struct port *port = enter(portid);
	struct relay_message message = { RELAY_EXCHANGE, length, timeout_ms, retries, umad->addr.qpn,
		umad->addr.qkey, umad->addr.lid, umad->addr.pkey_index, umad->addr.sl };

	if (!is_agent(port, agentid))
		return leave(ERROR_NOT_FOUND);
	if (plays("no-send"))
		return leave(ERROR_GEN_FAILURE);
	mads_sent++;
	umad->length = length;
	if (!(umad->data[3] & RESPONSE))
		memset(umad->data + 8, 0, 4); /* the driver keeps the upper half of a TID for itself */
	if (loop_back(umad))
		return leave(0);
	send(relay, (char *)&message, sizeof message, 0);
	send(relay, (char *)umad->data, length, 0);
	hear(&message, sizeof message);
	if (message.length) {
		ib_user_mad_t *answer = calloc(1, sizeof *answer + message.length);
		answer->addr = umad->addr;
		answer->length = message.length;
		hear(answer->data, message.length);
		deliver(port, agentid, answer, 0);
		free(answer);
	} else if (timeout_ms) {
		/* The driver hands the whole request back. */
		umad->status = WM_IO_TIMEOUT;
		deliver(port, agentid, umad, timeout_ms * (retries + 1));
	}
	return leave(0);
}

EXPORT int umad_recv(int portid, ib_user_mad_t *umad, int *length, int timeout_ms)
{
	struct port *port = enter(portid);
	ULONGLONG now, end = GetTickCount64() + (DWORD)timeout_ms;

	require(!port->is_receiving++, "two threads receive on one port");
	while (now = GetTickCount64(), !is_unplugged() && now < end && !(port->queue && port->queue->due <= now)) {
		ULONGLONG until = port->queue && port->queue->due < end ? port->queue->due : end;
		SleepConditionVariableCS(&arrival, &lock, until - now);
	}
	port->is_receiving = 0;
	if (is_unplugged()) {
		/* The library does not check a read that fails while it waits. */
		*length = umad->length;
		return leave(umad->agent_id);
	}
	struct delivery *first = port->queue;
	if (!first || first->due > now)
		return leave(-EWOULDBLOCK);
	int room = *length;
	*length = first->umad->length;
	memcpy(umad, first->umad, sizeof *umad + (*length > room ? 0 : *length));
	if (*length > room)
		return leave(-ENOSPC);
	port->queue = first->next;
	free(first->umad);
	free(first);
	return leave(umad->agent_id);
}

/* What the stand-in library, under Wine, and the relay, on Linux, say to each other over TCP.
 * Both are x86-64, so numbers are in host order unless they are marked as big-endian. */
#include <stdint.h>

#define RELAY_PORT_VARIABLE "IB_RELAY_PORT"

enum { RELAY_DESCRIBE, RELAY_EXCHANGE };

/* RELAY_DESCRIBE is answered by a `relay_device`. RELAY_EXCHANGE is followed by a MAD of `length`
 * bytes. It is answered by a `relay_message` and a MAD, whose length is 0 if nothing came back. */
struct relay_message {
	uint32_t operation, length, timeout_ms, retries;
	uint32_t qpn, qkey; /* big-endian */
	uint16_t lid;       /* big-endian */
	uint16_t pkey_index;
	uint8_t sl;
};

/* The simulator's adapter, and its one port. */
struct relay_device {
	char name[64], model[40], firmware[20], hardware[20];
	uint64_t node_guid, system_guid, gid_prefix, port_guid; /* big-endian */
	uint32_t lid, lmc, sm_lid, sm_sl, state, physical_state, rate, pkey_count;
	uint16_t pkeys[16];
};
